# The summa's models are downloaded on first use, and converted once.
apiVersion: apps/v1
kind: Deployment
metadata: {name: ayenay}
spec:
  template:
    spec:
      containers:
        - name: ayenay
          resources:
            requests: {memory: 768Mi}
            limits: {memory: 3Gi}
          volumeMounts: [{name: models, mountPath: /var/cache/ayenay}]
      volumes: [{name: models, emptyDir: {sizeLimit: 3Gi}}]
