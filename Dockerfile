# Build the jar first: mvn -DskipTests package
FROM flink:2.2.1-java17

RUN mkdir -p /opt/flink/plugins/s3-fs-presto \
 && cp /opt/flink/opt/flink-s3-fs-presto-*.jar /opt/flink/plugins/s3-fs-presto/
COPY job/target/deltagate-cluster.jar /opt/deltagate/deltagate-cluster.jar

USER 9999:9999
