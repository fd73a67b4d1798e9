groups:
  - name: backstop
    rules:
      - alert: BackstopCallsFailing
        expr: |
          sum by (route) (rate(backstop_give_ups_total{reason!="not_retryable"}[5m]))
            / sum by (route) (rate(backstop_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls to {{ $labels.route }} fail in spite of retries"
      - alert: BackstopQuotaSpent
        expr: sum by (route) (increase(backstop_give_ups_total{reason="quota_exhausted"}[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "The quota behind {{ $labels.route }} is spent, and waiting will not help"
      - alert: BackstopCircuitOpen
        expr: max by (route, upstream) (backstop_open_circuits) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A model at upstream {{ $labels.upstream }} of {{ $labels.route }} is down"
      - alert: BackstopStreamsCut
        expr: |
          sum by (route) (rate(backstop_cut_streams_total[10m]))
            / sum by (route) (rate(backstop_time_to_first_token_seconds_count[10m])) > 0.02
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of streams from {{ $labels.route }} break off"
      - alert: BackstopStoreFailing
        expr: backstop_store_up == 0 or increase(backstop_store_errors_total[5m]) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The key store is down or full, so keyed side effects get 503"
      - alert: BackstopStoreNearlyFull
        expr: backstop_store_bytes / backstop_store_capacity_bytes > 0.8
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Raise limits.store_size, or lower idempotency.ttl"
      - alert: BackstopPolicyRejected
        expr: backstop_policy_current == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The policy file has errors. The old policy is in force, and a restart would fail"
      - alert: BackstopTimeoutInWrongUnit
        expr: sum by (route, kind) (rate(backstop_timeout_warnings_total[1h])) > 0
        labels: {severity: info}
        annotations:
          summary: "A client of {{ $labels.route }} has its timeout in the wrong unit. The log names the fix"
