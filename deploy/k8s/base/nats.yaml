apiVersion: apps/v1
kind: StatefulSet
metadata: {name: nats}
spec:
  replicas: 3
  serviceName: nats-routes
  podManagementPolicy: Parallel
  # Time for a new node's routes to form before the next is stopped.
  minReadySeconds: 10
  selector: {matchLabels: {app.kubernetes.io/name: nats}}
  template:
    metadata: {labels: {app.kubernetes.io/name: nats}}
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/name: nats}}
      containers:
        - name: nats
          image: nats:2.12-alpine
          command: [nats-server, --config, /run/ayenay/nats.conf]
          ports:
            - {name: clients, containerPort: 4222}
            - {name: routes, containerPort: 6222}
            - {name: monitor, containerPort: 8222}
          readinessProbe: {httpGet: {path: /healthz, port: monitor}, periodSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: monitor}, periodSeconds: 10, timeoutSeconds: 5}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 512Mi}
          volumeMounts:
            - {name: secrets, mountPath: /run/ayenay, readOnly: true}
            - {name: data, mountPath: /var/lib/nats}
      volumes: [{name: secrets, secret: {secretName: ayenay-nats, defaultMode: 0440}}]
  # It holds the list of revoked keys, so that a node that restarts admits none of them.
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Service
metadata: {name: nats}
spec:
  selector: {app.kubernetes.io/name: nats}
  ports: [{name: clients, port: 4222}]
---
apiVersion: v1
kind: Service
metadata: {name: nats-routes}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: nats}
  ports: [{name: routes, port: 6222}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: nats}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app.kubernetes.io/name: nats}}
