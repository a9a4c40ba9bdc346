# Takes OTLP from the services, and passes traces on to Jaeger.
receivers:
  otlp:
    protocols:
      grpc: {endpoint: "0.0.0.0:4317"}
      http: {endpoint: "0.0.0.0:4318"}

processors:
  memory_limiter: {check_interval: 1s, limit_mib: 256}
  batch: {}

exporters:
  otlp/jaeger:
    endpoint: jaeger:4317
    tls: {insecure: true}
  # Prometheus scrapes the same instruments, and a second copy would count everything twice.
  # To send metrics elsewhere, put that exporter in the place of this one.
  nop: {}

service:
  pipelines:
    traces: {receivers: [otlp], processors: [memory_limiter, batch], exporters: [otlp/jaeger]}
    metrics: {receivers: [otlp], processors: [memory_limiter, batch], exporters: [nop]}
