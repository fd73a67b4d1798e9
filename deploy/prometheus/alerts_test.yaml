rule_files: [alerts.yaml]
tests:
  - name: a vendor's failures page, and a caller's own mistakes do not
    interval: 1m
    input_series:
      - {series: 'backstop_requests_total{route="openai"}', values: 0+100x20}
      - {series: 'backstop_give_ups_total{route="openai",reason="attempts_exhausted"}', values: 0+10x20}
      - {series: 'backstop_requests_total{route="gemini"}', values: 0+100x20}
      - {series: 'backstop_give_ups_total{route="gemini",reason="not_retryable"}', values: 0+50x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: BackstopCallsFailing
        exp_alerts:
          - exp_labels: {route: openai, severity: critical}
            exp_annotations: {summary: 10% of calls to openai fail in spite of retries}
