# Every replica reports the same gauges, so those take `max`. Each has its own counters, so those take `sum`.
# The rules are for one deployment. With several in one Prometheus, give each a copy that selects its own series.
groups:
  - name: ayenay
    rules:
      - alert: AyenayServiceDown
        expr: |
          absent(ayenay_server_up{ayenay_service="roster"})
          or absent(ayenay_server_up{ayenay_service="quorum"})
          or absent(ayenay_server_up{ayenay_service="ledger"})
          or absent(ayenay_server_up{ayenay_service="health"})
          or absent(ayenay_server_up{ayenay_service="ratifier"})
          or absent(ayenay_server_up{ayenay_service="trigger"})
          or absent(ayenay_server_up{ayenay_service="trust"})
          or absent(ayenay_server_up{ayenay_service="notifier"})
          or absent(ayenay_server_up{ayenay_service="tone"})
          or absent(ayenay_server_up{ayenay_service="consult"})
          or absent(ayenay_server_up{ayenay_service="intent"})
          or absent(ayenay_server_up{ayenay_service="gateway"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No replica of {{ $labels.ayenay_service }} reports."
          runbook: docs/reference/monitoring.md#ayenayservicedown
      - alert: AyenayServerUnreachable
        expr: min by (server) (ayenay_server_up{server!="redis"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "A service cannot use {{ $labels.server }}."
          runbook: docs/reference/monitoring.md#ayenayserverunreachable
      - alert: AyenayRedisUnreachable
        expr: min(ayenay_server_up{server="redis"}) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A service cannot reach Redis."
          runbook: docs/reference/monitoring.md#ayenayredisunreachable
      - alert: AyenayRequestsFailing
        expr: |
          sum by (ayenay_service) (rate(ayenay_request_duration_seconds_count{code=~"internal|unavailable|busy"}[5m]))
          / sum by (ayenay_service) (rate(ayenay_request_duration_seconds_count[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.ayenay_service }} fails {{ $value | humanizePercentage }} of its requests."
          runbook: docs/reference/monitoring.md#ayenayrequestsfailing
      - alert: AyenayRequestsSlow
        expr: |
          histogram_quantile(0.99, sum by (le) (
            rate(ayenay_request_duration_seconds_bucket{verb=~"quorum.(propose|claim|outcome)"}[5m])
          )) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The slowest 1% of proposals, claims and outcomes take {{ $value | humanizeDuration }}."
          runbook: docs/reference/monitoring.md#ayenayrequestsslow
      - alert: AyenayCouncilDegraded
        expr: max by (council) (ayenay_council_degraded) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Council {{ $labels.council }} is in degraded mode."
          runbook: docs/reference/monitoring.md#ayenaycouncildegraded
      - alert: AyenayCouncilWithoutQuorum
        expr: |
          max by (council) (ayenay_council_quorum) == 0
          unless max by (council) (ayenay_council_degraded) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Council {{ $labels.council }} cannot reach its threshold."
          runbook: docs/reference/monitoring.md#ayenaycouncilwithoutquorum
      - alert: AyenayProposalsExpiring
        expr: sum by (council) (increase(ayenay_verdicts_total{state="expired"}[15m])) >= 3
        labels: {severity: warning}
        annotations:
          summary: "Proposals to council {{ $labels.council }} expire undecided."
          runbook: docs/reference/monitoring.md#ayenayproposalsexpiring
      - alert: AyenayProposalWaiting
        expr: max by (council, state) (ayenay_proposals_oldest_seconds) > 3600
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A {{ $labels.state }} proposal to council {{ $labels.council }} has waited {{ $value | humanizeDuration }}."
          runbook: docs/reference/monitoring.md#ayenayproposalwaiting
      - alert: AyenayGlassBroken
        expr: sum by (council) (increase(ayenay_verdicts_total{basis="break_glass"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A person let a proposal to council {{ $labels.council }} go ahead without its votes."
          runbook: docs/reference/monitoring.md#ayenayglassbroken
      - alert: AyenayRatificationOverdue
        expr: max by (council) (ayenay_ratifications_overdue) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Council {{ $labels.council }} has {{ $value }} overdue ratifications."
          runbook: docs/reference/monitoring.md#ayenayratificationoverdue
      - alert: AyenayPersonNeeded
        expr: |
          max by (council) (ayenay_decisions_unsettled{waits_for="person"})
          > max by (council) (ayenay_ratifications_overdue)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A review or an undo of council {{ $labels.council }} is left to a person."
          runbook: docs/reference/monitoring.md#ayenaypersonneeded
      - alert: AyenayOutcomeUnknown
        expr: max by (council) (ayenay_outcomes_unknown) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} actions that council {{ $labels.council }} granted may or may not have run."
          runbook: docs/reference/monitoring.md#ayenayoutcomeunknown
      - alert: AyenayReviewsDegraded
        expr: sum(increase(ayenay_reviews_total{degraded="true"}[15m])) >= 3
        labels: {severity: warning}
        annotations:
          summary: "Messages are being judged without their model."
          runbook: docs/reference/monitoring.md#ayenayreviewsdegraded
      - alert: AyenayMessagesUnreviewed
        expr: max(ayenay_messages_unreviewed) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} messages are held for want of a review."
          runbook: docs/reference/monitoring.md#ayenaymessagesunreviewed
      - alert: AyenayOutboxLagging
        expr: max(ayenay_outbox_lag_seconds) > 600
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A letter has waited {{ $value | humanizeDuration }}."
          runbook: docs/reference/monitoring.md#ayenayoutboxlagging
      - alert: AyenayDeadLetters
        expr: max(ayenay_outbox_letters{state="dead"}) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} letters will never be delivered."
          runbook: docs/reference/monitoring.md#ayenaydeadletters
      - alert: AyenayCheckpointLagging
        expr: max(ayenay_follower_lag_seconds{ayenay_service="ledger"}) > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "An entry has been outside any signed checkpoint for {{ $value | humanizeDuration }}."
          runbook: docs/reference/monitoring.md#ayenaycheckpointlagging
      - alert: AyenayFollowerLagging
        expr: max by (ayenay_service) (ayenay_follower_lag_seconds{ayenay_service!="ledger"}) > 120
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.ayenay_service }} is {{ $value | humanizeDuration }} behind the ledger."
          runbook: docs/reference/monitoring.md#ayenayfollowerlagging
