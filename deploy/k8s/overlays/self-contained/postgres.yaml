apiVersion: apps/v1
kind: StatefulSet
metadata: {name: postgres}
spec:
  serviceName: postgres
  selector: {matchLabels: {app.kubernetes.io/name: postgres}}
  template:
    metadata: {labels: {app.kubernetes.io/name: postgres}}
    spec:
      terminationGracePeriodSeconds: 60
      containers:
        - name: postgres
          image: postgres:18
          args: [postgres, -c, config_file=/run/ayenay/postgresql.conf]
          env:
            - {name: POSTGRES_USER, value: ayenay}
            - {name: POSTGRES_PASSWORD_FILE, value: /run/ayenay/password}
            - {name: POSTGRES_INITDB_ARGS, value: --auth-host=scram-sha-256}
          ports: [{containerPort: 5432}]
          # It has no liveness probe, which could cut a long recovery short.
          readinessProbe:
            exec: {command: [pg_isready, --host, 127.0.0.1, --username, ayenay]}
            periodSeconds: 5
            timeoutSeconds: 4
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 2Gi}
          volumeMounts:
            - {name: secrets, mountPath: /run/ayenay, readOnly: true}
            - {name: data, mountPath: /var/lib/postgresql}
            - {name: socket, mountPath: /var/run/postgresql}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: secrets, secret: {secretName: ayenay-postgres, defaultMode: 0440}}
        - {name: socket, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 20Gi}}}
---
apiVersion: v1
kind: Service
metadata: {name: postgres}
spec:
  selector: {app.kubernetes.io/name: postgres}
  ports: [{port: 5432}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: postgres}
spec:
  podSelector: {matchLabels: {app.kubernetes.io/name: postgres}}
  ingress:
    - ports: [{port: 5432}]
      from: [{podSelector: {matchExpressions: [{key: app.kubernetes.io/name, operator: In, values: [ayenay, migrate]}]}}]
