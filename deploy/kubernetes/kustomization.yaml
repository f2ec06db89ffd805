apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - service.yaml
  - producer.yaml
  - workers.yaml
  - disruption-budget.yaml
images:
  - {name: weir, newName: weir, newTag: 0.1.0}
# Each name gets a hash of the contents, so an edit restarts the pods that read it.
configMapGenerator:
  - name: weir-settings
    literals: ["KAFKA_BROKERS=kafka:9092"]
  - name: weir-producer
    files: [pipelines/producer.yaml]
  - name: weir-worker
    files: [pipelines/worker.yaml]
