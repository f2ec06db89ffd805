# Gives each pod a name. It balances nothing, as each has a status of its own.
apiVersion: v1
kind: Service
metadata:
  name: weir
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: weir}
  ports:
    - {name: http, port: 9090, targetPort: http}
