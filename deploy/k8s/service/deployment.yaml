apiVersion: apps/v1
kind: Deployment
metadata: {name: ayenay}
spec:
  replicas: 2
  strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}
  selector: {matchLabels: {app.kubernetes.io/name: ayenay}}
  template:
    metadata: {labels: {app.kubernetes.io/name: ayenay}}
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/name: ayenay}}
      containers:
        - name: ayenay
          image: ayenay
          args: [serve, $(SERVICE)]
          env:
            - name: SERVICE
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['app.kubernetes.io/component']"}}
            - {name: AYENAY_URL, value: "tls://nats:4222"}
            - {name: AYENAY_CA, value: /run/ayenay/ca.pem}
            - {name: AYENAY_SECRETS, value: /run/ayenay}
            - {name: AYENAY_POSTGRES_FILE, value: /run/ayenay/postgres.url}
            - {name: AYENAY_REDIS_FILE, value: /run/ayenay/redis.url}
            - {name: AYENAY_CONFIG, value: /etc/ayenay/ayenay.toml}
            - {name: AYENAY_MONITOR, value: "0.0.0.0:9464"}
          # For the variables that ayenay.toml names, such as a model's key, and for OTEL_*.
          envFrom: [{secretRef: {name: ayenay-env, optional: true}}]
          ports: [{name: monitor, containerPort: 9464}]
          startupProbe: {httpGet: {path: /readyz, port: monitor}, periodSeconds: 2, failureThreshold: 60}
          readinessProbe: {httpGet: {path: /readyz, port: monitor}, periodSeconds: 5, timeoutSeconds: 4}
          livenessProbe: {httpGet: {path: /livez, port: monitor}, periodSeconds: 10, timeoutSeconds: 5}
          resources:
            requests: {cpu: 25m, memory: 128Mi}
            limits: {memory: 512Mi}
          volumeMounts:
            - {name: secrets, mountPath: /run/ayenay, readOnly: true}
            - {name: config, mountPath: /etc/ayenay, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: secrets, secret: {secretName: ayenay, defaultMode: 0440}}
        - {name: config, configMap: {name: ayenay}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: ayenay}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {matchLabels: {app.kubernetes.io/name: ayenay}}
