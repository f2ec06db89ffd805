# Their positions are in the target. Each one's volume holds its error records.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: weir-worker
spec:
  # Any beyond the number of partitions stand by.
  replicas: 2
  podManagementPolicy: Parallel
  serviceName: weir
  selector:
    matchLabels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: worker}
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
          args: [run, /etc/weir/worker.yaml, --state, /var/lib/weir, --listen, "0.0.0.0:9090"]
          env:
            - name: KAFKA_BROKERS
              valueFrom: {configMapKeyRef: {name: weir-settings, key: KAFKA_BROKERS}}
            - name: TARGET_URL
              valueFrom: {secretKeyRef: {name: weir, key: target-url}}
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
        - {name: pipeline, configMap: {name: weir-worker}}
        - {name: scratch, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 1Gi}}
