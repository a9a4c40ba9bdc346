apiVersion: apps/v1
kind: Deployment
metadata: {name: ayenay}
spec:
  template:
    spec:
      containers:
        - name: ayenay
          env:
            - {name: AYENAY_HTTP, value: "https://0.0.0.0:8080"}
            - {name: AYENAY_TLS_CERT, value: /run/ayenay/server.pem}
            - {name: AYENAY_TLS_KEY, value: /run/ayenay/server.key}
          ports: [{name: https, containerPort: 8080}]
          # It goes on serving until every node has stopped sending it connections.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
