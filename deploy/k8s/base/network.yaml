# A pod may look up names and call pods of this namespace, which let in only what is named below.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: closed}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - to: [{podSelector: {}}]
---
# Members may be anywhere. The broker and the gateway ask each for its credentials.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: nats}
spec:
  podSelector: {matchLabels: {app.kubernetes.io/name: nats}}
  ingress:
    - ports: [{port: 4222}]
    - ports: [{port: 6222}]
      from: [{podSelector: {matchLabels: {app.kubernetes.io/name: nats}}}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: gateway}
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: gateway}}
  ingress: [{ports: [{port: 8080}]}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: monitoring}
spec:
  podSelector: {matchLabels: {app.kubernetes.io/name: ayenay}}
  ingress:
    - ports: [{port: 9464}]
      from: [{namespaceSelector: {matchLabels: {ayenay/monitoring: "true"}}}]
  egress:
    - ports: [{port: 4317}, {port: 4318}]
      to: [{namespaceSelector: {matchLabels: {ayenay/monitoring: "true"}}}]
---
# These reach what ayenay.toml names: channels, models and members' health checks.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: outward}
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [notifier, tone, consult, intent, health]}
  policyTypes: [Egress]
  egress:
    - to:
        - namespaceSelector: {}
        - ipBlock: {cidr: 0.0.0.0/0, except: [169.254.0.0/16]}
