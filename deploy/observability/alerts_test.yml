# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: "AyenayServiceDown: one replica is enough, and none is not"
    interval: 1m
    input_series:
      - {series: 'ayenay_server_up{ayenay_service="roster", instance="a"}', values: 1x30}
      - {series: 'ayenay_server_up{ayenay_service="ledger", instance="a"}', values: 1x30}
      - {series: 'ayenay_server_up{ayenay_service="health", instance="a"}', values: 1x30}
      - {series: 'ayenay_server_up{ayenay_service="ratifier", instance="a"}', values: 1x30}
      - {series: 'ayenay_server_up{ayenay_service="trigger", instance="a"}', values: 1x30}
      - {series: 'ayenay_server_up{ayenay_service="trust", instance="a"}', values: 1x30}
      - {series: 'ayenay_server_up{ayenay_service="notifier", instance="a"}', values: 1x30}
      - {series: 'ayenay_server_up{ayenay_service="tone", instance="a"}', values: 1x30}
      - {series: 'ayenay_server_up{ayenay_service="consult", instance="a"}', values: 1x30}
      - {series: 'ayenay_server_up{ayenay_service="intent", instance="a"}', values: 1x30}
      - {series: 'ayenay_server_up{ayenay_service="gateway", instance="a"}', values: 1x30}
      - {series: 'ayenay_server_up{ayenay_service="quorum", instance="a"}', values: 1x2 stale}
      - {series: 'ayenay_server_up{ayenay_service="quorum", instance="b"}', values: 1x10 stale}
    alert_rule_test:
      - {alertname: AyenayServiceDown, eval_time: 10m, exp_alerts: []}
    promql_expr_test:
      - expr: ALERTS{alertname="AyenayServiceDown"}
        eval_time: 15m
        exp_samples:
          - labels: 'ALERTS{alertname="AyenayServiceDown", alertstate="firing", ayenay_service="quorum", severity="critical"}'
            value: 1
  - name: "AyenayServerUnreachable: one replica that is cut off fires, and Redis does not count"
    interval: 1m
    input_series:
      - {series: 'ayenay_server_up{server="postgres", instance="a"}', values: 1x30}
      - {series: 'ayenay_server_up{server="postgres", instance="b"}', values: 1x10 0x20}
      - {series: 'ayenay_server_up{server="redis", instance="a"}', values: 0x30}
      - {series: 'ayenay_server_up{server="redis", instance="b"}', values: 0x30}
    alert_rule_test:
      - {alertname: AyenayServerUnreachable, eval_time: 10m, exp_alerts: []}
    promql_expr_test:
      - expr: ALERTS{alertname="AyenayServerUnreachable"}
        eval_time: 15m
        exp_samples:
          - labels: 'ALERTS{alertname="AyenayServerUnreachable", alertstate="firing", server="postgres", severity="critical"}'
            value: 1
  - name: "AyenayRedisUnreachable: a short loss of Redis is let pass"
    interval: 1m
    input_series:
      - {series: 'ayenay_server_up{server="redis", instance="a"}', values: 0x30}
      - {series: 'ayenay_server_up{server="redis", instance="b"}', values: 0x30}
    alert_rule_test:
      - {alertname: AyenayRedisUnreachable, eval_time: 5m, exp_alerts: []}
    promql_expr_test:
      - expr: ALERTS{alertname="AyenayRedisUnreachable"}
        eval_time: 15m
        exp_samples:
          - labels: 'ALERTS{alertname="AyenayRedisUnreachable", alertstate="firing", severity="warning"}'
            value: 1
  - name: "AyenayRequestsFailing: faults count, and refusals do not"
    interval: 1m
    input_series:
      - {series: 'ayenay_request_duration_seconds_count{ayenay_service="quorum", code="forbidden", instance="a"}', values: 0+60x30}
      - {series: 'ayenay_request_duration_seconds_count{ayenay_service="quorum", code="forbidden", instance="b"}', values: 0+60x30}
      - {series: 'ayenay_request_duration_seconds_count{ayenay_service="quorum", code="internal", instance="a"}', values: 0x30}
      - {series: 'ayenay_request_duration_seconds_count{ayenay_service="quorum", code="internal", instance="b"}', values: 0x10 0+30x20}
    alert_rule_test:
      - {alertname: AyenayRequestsFailing, eval_time: 10m, exp_alerts: []}
    promql_expr_test:
      - expr: ALERTS{alertname="AyenayRequestsFailing"}
        eval_time: 25m
        exp_samples:
          - labels: 'ALERTS{alertname="AyenayRequestsFailing", alertstate="firing", ayenay_service="quorum", severity="critical"}'
            value: 1
  - name: "AyenayRequestsSlow: the percentile is of all replicas together"
    interval: 1m
    input_series:
      - {series: 'ayenay_request_duration_seconds_bucket{verb="quorum.claim", le="1", instance="a"}', values: 0+1000x15 15000x20}
      - {series: 'ayenay_request_duration_seconds_bucket{verb="quorum.claim", le="1", instance="b"}', values: 0x35}
      - {series: 'ayenay_request_duration_seconds_bucket{verb="quorum.claim", le="2.5", instance="a"}', values: 0+1000x35}
      - {series: 'ayenay_request_duration_seconds_bucket{verb="quorum.claim", le="2.5", instance="b"}', values: 0+1x35}
      - {series: 'ayenay_request_duration_seconds_bucket{verb="quorum.claim", le="+Inf", instance="a"}', values: 0+1000x35}
      - {series: 'ayenay_request_duration_seconds_bucket{verb="quorum.claim", le="+Inf", instance="b"}', values: 0+1x35}
    alert_rule_test:
      - {alertname: AyenayRequestsSlow, eval_time: 15m, exp_alerts: []}
    promql_expr_test:
      - expr: ALERTS{alertname="AyenayRequestsSlow"}
        eval_time: 30m
        exp_samples:
          - labels: 'ALERTS{alertname="AyenayRequestsSlow", alertstate="firing", severity="warning"}'
            value: 1
  - name: "AyenayCouncilDegraded: two replicas raise one alert"
    interval: 1m
    input_series:
      - {series: 'ayenay_council_degraded{council="ops", instance="a"}', values: 0x10 1x20}
      - {series: 'ayenay_council_degraded{council="ops", instance="b"}', values: 0x10 1x20}
    alert_rule_test:
      - {alertname: AyenayCouncilDegraded, eval_time: 10m, exp_alerts: []}
    promql_expr_test:
      - expr: ALERTS{alertname="AyenayCouncilDegraded"}
        eval_time: 15m
        exp_samples:
          - labels: 'ALERTS{alertname="AyenayCouncilDegraded", alertstate="firing", council="ops", severity="critical"}'
            value: 1
  - name: "AyenayCouncilWithoutQuorum: it is quiet for a council that is already degraded"
    interval: 1m
    input_series:
      - {series: 'ayenay_council_quorum{council="ops", instance="a"}', values: 1x10 0x20}
      - {series: 'ayenay_council_quorum{council="ops", instance="b"}', values: 1x10 0x20}
      - {series: 'ayenay_council_quorum{council="data", instance="a"}', values: 0x30}
      - {series: 'ayenay_council_quorum{council="data", instance="b"}', values: 0x30}
      - {series: 'ayenay_council_degraded{council="data", instance="a"}', values: 1x30}
      - {series: 'ayenay_council_degraded{council="data", instance="b"}', values: 1x30}
    alert_rule_test:
      - {alertname: AyenayCouncilWithoutQuorum, eval_time: 10m, exp_alerts: []}
    promql_expr_test:
      - expr: ALERTS{alertname="AyenayCouncilWithoutQuorum"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="AyenayCouncilWithoutQuorum", alertstate="firing", council="ops", severity="warning"}'
            value: 1
  - name: "AyenayProposalsExpiring: replicas' counts add up"
    interval: 1m
    input_series:
      - {series: 'ayenay_verdicts_total{council="ops", state="expired", instance="a"}', values: 0x10 2x20}
      - {series: 'ayenay_verdicts_total{council="ops", state="expired", instance="b"}', values: 0x10 2x20}
    alert_rule_test:
      - {alertname: AyenayProposalsExpiring, eval_time: 10m, exp_alerts: []}
    promql_expr_test:
      - expr: ALERTS{alertname="AyenayProposalsExpiring"}
        eval_time: 15m
        exp_samples:
          - labels: 'ALERTS{alertname="AyenayProposalsExpiring", alertstate="firing", council="ops", severity="warning"}'
            value: 1
  - name: "AyenayProposalWaiting: replicas' ages do not add up"
    interval: 1m
    input_series:
      - {series: 'ayenay_proposals_oldest_seconds{council="ops", state="escalated", instance="a"}', values: 3000+60x30}
      - {series: 'ayenay_proposals_oldest_seconds{council="ops", state="escalated", instance="b"}', values: 3000+60x30}
    alert_rule_test:
      - {alertname: AyenayProposalWaiting, eval_time: 10m, exp_alerts: []}
    promql_expr_test:
      - expr: ALERTS{alertname="AyenayProposalWaiting"}
        eval_time: 15m
        exp_samples:
          - labels: 'ALERTS{alertname="AyenayProposalWaiting", alertstate="firing", council="ops", state="escalated", severity="warning"}'
            value: 1
  - name: "AyenayGlassBroken: one is enough"
    interval: 1m
    input_series:
      - {series: 'ayenay_verdicts_total{council="ops", basis="break_glass", instance="a"}', values: 0x30}
      - {series: 'ayenay_verdicts_total{council="ops", basis="break_glass", instance="b"}', values: 0x10 1x20}
    alert_rule_test:
      - {alertname: AyenayGlassBroken, eval_time: 10m, exp_alerts: []}
    promql_expr_test:
      - expr: ALERTS{alertname="AyenayGlassBroken"}
        eval_time: 15m
        exp_samples:
          - labels: 'ALERTS{alertname="AyenayGlassBroken", alertstate="firing", council="ops", severity="warning"}'
            value: 1
  - name: "AyenayRatificationOverdue: two replicas raise one alert"
    interval: 1m
    input_series:
      - {series: 'ayenay_ratifications_overdue{council="ops", instance="a"}', values: 0x10 1x20}
      - {series: 'ayenay_ratifications_overdue{council="ops", instance="b"}', values: 0x10 1x20}
    alert_rule_test:
      - {alertname: AyenayRatificationOverdue, eval_time: 10m, exp_alerts: []}
    promql_expr_test:
      - expr: ALERTS{alertname="AyenayRatificationOverdue"}
        eval_time: 15m
        exp_samples:
          - labels: 'ALERTS{alertname="AyenayRatificationOverdue", alertstate="firing", council="ops", severity="critical"}'
            value: 1
  - name: "AyenayPersonNeeded: an overdue ratification is not told twice"
    interval: 1m
    input_series:
      - {series: 'ayenay_decisions_unsettled{council="ops", waits_for="person", instance="a"}', values: 1x10 2x20}
      - {series: 'ayenay_decisions_unsettled{council="ops", waits_for="person", instance="b"}', values: 1x10 2x20}
      - {series: 'ayenay_ratifications_overdue{council="ops", instance="a"}', values: 1x30}
      - {series: 'ayenay_ratifications_overdue{council="ops", instance="b"}', values: 1x30}
    alert_rule_test:
      - {alertname: AyenayPersonNeeded, eval_time: 10m, exp_alerts: []}
    promql_expr_test:
      - expr: ALERTS{alertname="AyenayPersonNeeded"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="AyenayPersonNeeded", alertstate="firing", council="ops", severity="warning"}'
            value: 1
  - name: "AyenayOutcomeUnknown: a late report has a few minutes"
    interval: 1m
    input_series:
      - {series: 'ayenay_outcomes_unknown{council="ops", instance="a"}', values: 1x3 0x6 1x20}
      - {series: 'ayenay_outcomes_unknown{council="ops", instance="b"}', values: 1x3 0x6 1x20}
    alert_rule_test:
      - {alertname: AyenayOutcomeUnknown, eval_time: 4m, exp_alerts: []}
    promql_expr_test:
      - expr: ALERTS{alertname="AyenayOutcomeUnknown"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="AyenayOutcomeUnknown", alertstate="firing", council="ops", severity="warning"}'
            value: 1
  - name: "AyenayReviewsDegraded: only degraded reviews count"
    interval: 1m
    input_series:
      - {series: 'ayenay_reviews_total{degraded="false", instance="a"}', values: 0+9x30}
      - {series: 'ayenay_reviews_total{degraded="false", instance="b"}', values: 0+9x30}
      - {series: 'ayenay_reviews_total{degraded="true", instance="a"}', values: 0x10 2x20}
      - {series: 'ayenay_reviews_total{degraded="true", instance="b"}', values: 0x10 2x20}
    alert_rule_test:
      - {alertname: AyenayReviewsDegraded, eval_time: 10m, exp_alerts: []}
    promql_expr_test:
      - expr: ALERTS{alertname="AyenayReviewsDegraded"}
        eval_time: 15m
        exp_samples:
          - labels: 'ALERTS{alertname="AyenayReviewsDegraded", alertstate="firing", severity="warning"}'
            value: 1
  - name: "AyenayMessagesUnreviewed: the model has time to come back"
    interval: 1m
    input_series:
      - {series: 'ayenay_messages_unreviewed{instance="a"}', values: 1x30}
      - {series: 'ayenay_messages_unreviewed{instance="b"}', values: 1x30}
    alert_rule_test:
      - {alertname: AyenayMessagesUnreviewed, eval_time: 10m, exp_alerts: []}
    promql_expr_test:
      - expr: ALERTS{alertname="AyenayMessagesUnreviewed"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="AyenayMessagesUnreviewed", alertstate="firing", severity="warning"}'
            value: 1
  - name: "AyenayOutboxLagging: replicas' ages do not add up"
    interval: 1m
    input_series:
      - {series: 'ayenay_outbox_lag_seconds{instance="a"}', values: 0+60x30}
      - {series: 'ayenay_outbox_lag_seconds{instance="b"}', values: 0+60x30}
    alert_rule_test:
      - {alertname: AyenayOutboxLagging, eval_time: 10m, exp_alerts: []}
    promql_expr_test:
      - expr: ALERTS{alertname="AyenayOutboxLagging"}
        eval_time: 15m
        exp_samples:
          - labels: 'ALERTS{alertname="AyenayOutboxLagging", alertstate="firing", severity="critical"}'
            value: 1
  - name: "AyenayDeadLetters: a waiting letter is no fault"
    interval: 1m
    input_series:
      - {series: 'ayenay_outbox_letters{state="waiting", instance="a"}', values: 5x30}
      - {series: 'ayenay_outbox_letters{state="waiting", instance="b"}', values: 5x30}
      - {series: 'ayenay_outbox_letters{state="dead", instance="a"}', values: 0x10 1x20}
      - {series: 'ayenay_outbox_letters{state="dead", instance="b"}', values: 0x10 1x20}
    alert_rule_test:
      - {alertname: AyenayDeadLetters, eval_time: 10m, exp_alerts: []}
    promql_expr_test:
      - expr: ALERTS{alertname="AyenayDeadLetters"}
        eval_time: 15m
        exp_samples:
          - labels: 'ALERTS{alertname="AyenayDeadLetters", alertstate="firing", severity="warning"}'
            value: 1
  - name: "AyenayCheckpointLagging: only the ledger's lag counts"
    interval: 1m
    input_series:
      - {series: 'ayenay_follower_lag_seconds{ayenay_service="ledger", instance="a"}', values: 40x10 100x20}
      - {series: 'ayenay_follower_lag_seconds{ayenay_service="ledger", instance="b"}', values: 40x10 100x20}
      - {series: 'ayenay_follower_lag_seconds{ayenay_service="trust", instance="a"}', values: 900x30}
      - {series: 'ayenay_follower_lag_seconds{ayenay_service="trust", instance="b"}', values: 900x30}
    alert_rule_test:
      - {alertname: AyenayCheckpointLagging, eval_time: 10m, exp_alerts: []}
    promql_expr_test:
      - expr: ALERTS{alertname="AyenayCheckpointLagging"}
        eval_time: 15m
        exp_samples:
          - labels: 'ALERTS{alertname="AyenayCheckpointLagging", alertstate="firing", severity="critical"}'
            value: 1
  - name: "AyenayFollowerLagging: the ledger's lag is not told twice"
    interval: 1m
    input_series:
      - {series: 'ayenay_follower_lag_seconds{ayenay_service="notifier", instance="a"}', values: 100x10 200x20}
      - {series: 'ayenay_follower_lag_seconds{ayenay_service="notifier", instance="b"}', values: 100x10 200x20}
      - {series: 'ayenay_follower_lag_seconds{ayenay_service="ledger", instance="a"}', values: 900x30}
      - {series: 'ayenay_follower_lag_seconds{ayenay_service="ledger", instance="b"}', values: 900x30}
    alert_rule_test:
      - {alertname: AyenayFollowerLagging, eval_time: 10m, exp_alerts: []}
    promql_expr_test:
      - expr: ALERTS{alertname="AyenayFollowerLagging"}
        eval_time: 15m
        exp_samples:
          - labels: 'ALERTS{alertname="AyenayFollowerLagging", alertstate="firing", ayenay_service="notifier", severity="warning"}'
            value: 1
