# `docker compose up` is the only step. docs/deploy.md has the rest.
#
#   AYENAY_LISTEN=192.168.1.20   serve that address of this machine, with TLS, instead of loopback
#   AYENAY_HOST=ayenay.lan       the name by which other machines reach it, if not by that address
#   COMPOSE_PROFILES=observe     add a collector, Jaeger, Prometheus and Grafana
name: ayenay

x-confined: &confined
  user: "999:999"
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  logging: {driver: local}

x-ayenay: &ayenay
  <<: *confined
  image: ayenay
  pull_policy: never
  init: true

x-checked: &checked
  interval: 5s
  timeout: 5s
  retries: 6
  start_period: 2m

x-server: &server
  <<: *confined
  depends_on:
    init: {condition: service_completed_successfully}

x-broker: &broker
  AYENAY_URL: ${AYENAY_LISTEN:+tls://}nats:4222
  AYENAY_CA: /run/ayenay/ca.pem

x-settings: &settings
  <<: *broker
  AYENAY_SECRETS: /run/ayenay
  AYENAY_POSTGRES_FILE: /run/ayenay/postgres.url
  AYENAY_REDIS_FILE: /run/ayenay/redis.url
  AYENAY_CONFIG: /etc/ayenay/ayenay.toml
  AYENAY_MONITOR: 0.0.0.0:9464
  AYENAY_PUBLIC_URL: ${AYENAY_PUBLIC_URL:-http${AYENAY_LISTEN:+s}://${AYENAY_HOST:-${AYENAY_LISTEN:-localhost}}:${AYENAY_HTTP_PORT:-8080}}
  OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-${COMPOSE_PROFILES:+http://collector:4318}}

x-config: &config ${AYENAY_CONFIG:-./deploy/ayenay.toml}:/etc/ayenay/ayenay.toml:ro

x-service: &service
  <<: *ayenay
  environment: *settings
  stop_grace_period: 30s
  healthcheck:
    <<: *checked
    test: [CMD, python, -IS, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:9464/readyz')"]
  depends_on:
    migrate: {condition: service_completed_successfully}
    nats: {condition: service_healthy}
    redis: {condition: service_healthy}

x-observer: &observer
  profiles: [observe]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  logging: {driver: local}

services:
  # The only container that sees the root secrets. It gives each of the others a volume of its own.
  init:
    <<: *ayenay
    build: .
    pull_policy: build
    restart: "no"
    command: >-
      init /secrets --nats nats --postgres postgres --redis redis
      --admin ${AYENAY_ADMIN:-admin} --port ${AYENAY_NATS_PORT:-4222}
      ${AYENAY_LISTEN:+--tls --host ${AYENAY_LISTEN} --host ${AYENAY_HOST:-${AYENAY_LISTEN}}}
    volumes:
      - root-secrets:/secrets/root
      - admin-secrets:/secrets/admin
      - migrate-secrets:/secrets/migrate
      - nats-secrets:/secrets/nats
      - postgres-secrets:/secrets/postgres
      - redis-secrets:/secrets/redis
      - grafana-secrets:/secrets/grafana
      - roster-secrets:/secrets/roster
      - quorum-secrets:/secrets/quorum
      - ledger-secrets:/secrets/ledger
      - health-secrets:/secrets/health
      - ratifier-secrets:/secrets/ratifier
      - trigger-secrets:/secrets/trigger
      - trust-secrets:/secrets/trust
      - notifier-secrets:/secrets/notifier
      - tone-secrets:/secrets/tone
      - consult-secrets:/secrets/consult
      - intent-secrets:/secrets/intent
      - gateway-secrets:/secrets/gateway
      # Mounted here so that it belongs to user 999, whom the NATS image does not know.
      - nats-data:/var/lib/nats

  migrate:
    <<: *ayenay
    restart: "no"
    command: [migrate, /run/ayenay]
    environment: {AYENAY_CA: /run/ayenay/ca.pem}
    volumes: ["migrate-secrets:/run/ayenay:ro"]
    depends_on:
      postgres: {condition: service_healthy}

  # The first admin's command line: `docker compose run --rm cli status`.
  cli:
    <<: *ayenay
    profiles: [cli]
    restart: "no"
    command: [status]
    environment:
      <<: *broker
      AYENAY_CREDS: /run/ayenay/admin.creds
    volumes: ["admin-secrets:/run/ayenay"]

  nats:
    <<: *server
    image: nats:2.12-alpine
    command: [nats-server, --config, /run/ayenay/nats.conf]
    # A new name needs a new certificate, which takes a restart.
    labels: {ayenay.host: "${AYENAY_HOST:-}"}
    ports: ["${AYENAY_LISTEN:-127.0.0.1}:${AYENAY_NATS_PORT:-4222}:4222"]
    volumes: ["nats-secrets:/run/ayenay:ro", "nats-data:/var/lib/nats"]
    healthcheck:
      <<: *checked
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]

  postgres:
    <<: *server
    image: postgres:18
    command: [postgres, -c, config_file=/run/ayenay/postgresql.conf]
    environment:
      POSTGRES_USER: ayenay
      POSTGRES_PASSWORD_FILE: /run/ayenay/password
      POSTGRES_INITDB_ARGS: --auth-host=scram-sha-256
    tmpfs: [/tmp, "/var/run/postgresql:mode=1777"]
    shm_size: 256m
    stop_grace_period: 1m
    volumes: ["postgres-secrets:/run/ayenay:ro", "postgres-data:/var/lib/postgresql"]
    healthcheck:
      <<: *checked
      # Over TCP, since the server that the image starts to make the database listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, ayenay]

  redis:
    <<: *server
    image: redis:8
    command: [redis-server, /run/ayenay/redis.conf]
    volumes: ["redis-secrets:/run/ayenay:ro", "redis-data:/data"]
    healthcheck:
      <<: *checked
      # To be asked for the password is answer enough.
      test: [CMD, redis-cli, -h, 127.0.0.1, --tls, --cacert, /run/ayenay/ca.pem, ping]

  roster:
    <<: *service
    command: [serve, roster]
    volumes: [*config, "roster-secrets:/run/ayenay:ro"]

  quorum:
    <<: *service
    command: [serve, quorum]
    volumes: [*config, "quorum-secrets:/run/ayenay:ro"]

  ledger:
    <<: *service
    command: [serve, ledger]
    volumes: [*config, "ledger-secrets:/run/ayenay:ro"]

  health:
    <<: *service
    command: [serve, health]
    volumes: [*config, "health-secrets:/run/ayenay:ro"]

  ratifier:
    <<: *service
    command: [serve, ratifier]
    volumes: [*config, "ratifier-secrets:/run/ayenay:ro"]

  trigger:
    <<: *service
    command: [serve, trigger]
    volumes: [*config, "trigger-secrets:/run/ayenay:ro"]

  trust:
    <<: *service
    command: [serve, trust]
    volumes: [*config, "trust-secrets:/run/ayenay:ro"]

  notifier:
    <<: *service
    command: [serve, notifier]
    volumes: [*config, "notifier-secrets:/run/ayenay:ro"]

  tone:
    <<: *service
    command: [serve, tone]
    volumes: [*config, "tone-secrets:/run/ayenay:ro"]

  consult:
    <<: *service
    command: [serve, consult]
    volumes: [*config, "consult-secrets:/run/ayenay:ro", "models:/var/cache/ayenay"]

  intent:
    <<: *service
    command: [serve, intent]
    volumes: [*config, "intent-secrets:/run/ayenay:ro"]

  gateway:
    <<: *service
    command: [serve, gateway]
    volumes: [*config, "gateway-secrets:/run/ayenay:ro"]
    environment:
      <<: *settings
      AYENAY_HTTP: http${AYENAY_LISTEN:+s}://0.0.0.0:8080
      AYENAY_TLS_CERT: ${AYENAY_LISTEN:+/run/ayenay/server.pem}
      AYENAY_TLS_KEY: ${AYENAY_LISTEN:+/run/ayenay/server.key}
    ports: ["${AYENAY_LISTEN:-127.0.0.1}:${AYENAY_HTTP_PORT:-8080}:8080"]

  # These stay on loopback: they have no TLS, and Jaeger and Prometheus ask for no password.
  collector:
    <<: *observer
    image: otel/opentelemetry-collector:0.148.0
    command: [--config=/etc/ayenay/collector.yaml]
    ports: ["127.0.0.1:4318:4318"]
    volumes: ["./deploy/observability/collector.yaml:/etc/ayenay/collector.yaml:ro"]

  jaeger:
    <<: *observer
    image: jaegertracing/jaeger:2.19.0
    ports: ["127.0.0.1:16686:16686"]

  prometheus:
    <<: *observer
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/observability/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/observability/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus-data:/prometheus

  grafana:
    <<: [*observer, *server]
    image: grafana/grafana:12.3.3
    user: "999:0"
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/ayenay/password
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/observability/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/observability/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana-secrets:/run/ayenay:ro
      - grafana-data:/var/lib/grafana

volumes:
  postgres-data:
  nats-data:
  redis-data:
  prometheus-data:
  grafana-data:
  models:
  root-secrets:
  admin-secrets:
  migrate-secrets:
  nats-secrets:
  postgres-secrets:
  redis-secrets:
  grafana-secrets:
  roster-secrets:
  quorum-secrets:
  ledger-secrets:
  health-secrets:
  ratifier-secrets:
  trigger-secrets:
  trust-secrets:
  notifier-secrets:
  tone-secrets:
  consult-secrets:
  intent-secrets:
  gateway-secrets:
