/** What the Kafka sink and the Debezium source share: where the brokers are, and their errors. */
package dev.deltagate.client.kafka;
