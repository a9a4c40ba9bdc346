global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: ayenay
    # A service's name has an address for each replica. A static target would reach one of them at random.
    dns_sd_configs:
      - type: A
        port: 9464
        refresh_interval: 15s
        names: [roster, quorum, ledger, health, ratifier, trigger, trust, notifier, tone, consult, intent, gateway]
