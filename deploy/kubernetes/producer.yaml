# Its positions are in its volume.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: weir-producer
spec:
  # Never more: a replication slot has one reader.
  replicas: 1
  serviceName: weir
  selector:
    matchLabels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: producer}
  template:
    metadata:
      labels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: producer}
    spec:
      automountServiceAccountToken: false
      # weir waits 10s for its last commit, and then closes its connections.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: weir
          image: weir
          args: [run, /etc/weir/producer.yaml, --state, /var/lib/weir, --listen, "0.0.0.0:9090"]
          env:
            - name: KAFKA_BROKERS
              valueFrom: {configMapKeyRef: {name: weir-settings, key: KAFKA_BROKERS}}
            - name: SOURCE_URL
              valueFrom: {secretKeyRef: {name: weir, key: source-url}}
            - name: WEIR_LISTEN_TOKEN
              valueFrom: {secretKeyRef: {name: weir, key: listen-token}}
          ports:
            - {name: http, containerPort: 9090}
          # The pipeline's start_timeout and health_timeout do the waiting, not the thresholds.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: pipeline, mountPath: /etc/weir, readOnly: true}
            - {name: state, mountPath: /var/lib/weir}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: pipeline, configMap: {name: weir-producer}}
        - {name: scratch, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 1Gi}}
