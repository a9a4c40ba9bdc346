apiVersion: v1
kind: Service
metadata: {name: gateway}
spec:
  selector: {app.kubernetes.io/component: gateway}
  ports: [{name: https, port: 8080, appProtocol: https}]
