apiVersion: v2
name: deltagate
description: One Deltagate pipeline, as a FlinkDeployment for the Flink Kubernetes Operator.
type: application
version: 0.1.0
appVersion: 0.1.0
