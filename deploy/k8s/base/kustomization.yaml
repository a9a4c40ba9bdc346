resources:
  - namespace.yaml
  - nats.yaml
  - migrate.yaml
  - gateway.yaml
  - network.yaml
  - ../services/roster
  - ../services/quorum
  - ../services/ledger
  - ../services/health
  - ../services/ratifier
  - ../services/trigger
  - ../services/trust
  - ../services/notifier
  - ../services/tone
  - ../services/consult
  - ../services/intent
  - ../services/gateway
configMapGenerator: [{name: ayenay, files: [ayenay.toml]}]
