apiVersion: apps/v1
kind: Deployment
metadata: {name: redis}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app.kubernetes.io/name: redis}}
  template:
    metadata: {labels: {app.kubernetes.io/name: redis}}
    spec:
      containers:
        - name: redis
          image: redis:8
          args: [redis-server, /run/ayenay/redis.conf]
          ports: [{containerPort: 6379}]
          readinessProbe: {tcpSocket: {port: 6379}, periodSeconds: 5}
          livenessProbe: {tcpSocket: {port: 6379}, periodSeconds: 10}
          resources:
            requests: {cpu: 25m, memory: 64Mi}
            limits: {memory: 256Mi}
          volumeMounts:
            - {name: secrets, mountPath: /run/ayenay, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - {name: secrets, secret: {secretName: ayenay-redis, defaultMode: 0440}}
        # Redis holds only what is cheap to lose.
        - {name: data, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata: {name: redis}
spec:
  selector: {app.kubernetes.io/name: redis}
  ports: [{port: 6379}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: redis}
spec:
  podSelector: {matchLabels: {app.kubernetes.io/name: redis}}
  ingress:
    - ports: [{port: 6379}]
      from: [{podSelector: {matchLabels: {app.kubernetes.io/name: ayenay}}}]
