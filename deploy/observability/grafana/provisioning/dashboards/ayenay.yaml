apiVersion: 1
providers:
  - name: ayenay
    type: file
    options: {path: /etc/grafana/dashboards}
