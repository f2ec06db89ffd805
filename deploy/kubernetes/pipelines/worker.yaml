# Applies its share of the topic. The name keys the positions in the target, so all workers have it.
name: shop-worker
start_timeout: 2m
health_timeout: 5m
origin:
  type: kafka
  brokers: ${KAFKA_BROKERS}
  topics: [shop]
  group: shop-workers
destinations:
  - type: sql
    url: ${TARGET_URL}
