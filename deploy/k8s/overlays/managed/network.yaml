# The usual ports of Postgres, pgbouncer and Redis. Narrow this to your servers' addresses and ports.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: managed}
spec:
  podSelector: {matchExpressions: [{key: app.kubernetes.io/name, operator: In, values: [ayenay, migrate]}]}
  policyTypes: [Egress]
  egress: [{ports: [{port: 5432}, {port: 6432}, {port: 6379}, {port: 6380}]}]
