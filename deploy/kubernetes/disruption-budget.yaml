# The producer has none: a budget for a single pod would block every drain of its node.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: weir-worker
spec:
  maxUnavailable: 1
  # No worker is ready while the target is down, and that must not block a drain either.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: worker}
