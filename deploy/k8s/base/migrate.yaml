apiVersion: batch/v1
kind: Job
metadata: {name: ayenay-migrate}
spec:
  # A Job cannot be changed, so a finished one makes way for the next version's.
  ttlSecondsAfterFinished: 60
  template:
    metadata: {labels: {app.kubernetes.io/name: migrate}}
    spec:
      restartPolicy: OnFailure
      containers:
        - name: migrate
          image: ayenay
          args: [migrate, /run/ayenay]
          env: [{name: AYENAY_CA, value: /run/ayenay/ca.pem}]
          resources:
            requests: {cpu: 25m, memory: 128Mi}
            limits: {memory: 256Mi}
          volumeMounts: [{name: secrets, mountPath: /run/ayenay, readOnly: true}]
      volumes: [{name: secrets, secret: {secretName: ayenay-migrate, defaultMode: 0440}}]
