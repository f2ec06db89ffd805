# Copies a PostgreSQL database to a topic, and then follows its changes.
name: shop-producer
start_timeout: 2m
health_timeout: 5m
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
destinations:
  - type: kafka
    brokers: ${KAFKA_BROKERS}
    topic: shop
