# Each rule keeps `job` and whatever else tells your services apart. Rules about a vendor add up a service's replicas.
groups:
  - name: backstop
    rules:
      - alert: BackstopCallsFailing
        expr: |
          sum without (instance, pod, reason) (rate(backstop_give_ups_total{reason!~"not_retryable|spend_limit"}[5m]))
            / sum without (instance, pod, status) (rate(backstop_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls to {{ $labels.route }} fail in spite of retries"
      - alert: BackstopCredentialsRefused
        expr: |
          sum without (status) (rate(backstop_requests_total{status=~"401|403"}[5m]))
            / sum without (status) (rate(backstop_requests_total[5m])) > 0.5
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Most calls to {{ $labels.route }} get 401 or 403, so a key may have been revoked"
      - alert: BackstopNoCallSucceeds
        expr: |
          sum without (status) (rate(backstop_requests_total{status!~"[123]..|401|402|403"}[5m]))
            / sum without (status) (rate(backstop_requests_total[5m])) > 0.9
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Nearly all of this sidecar's calls to {{ $labels.route }} fail, or lose their client first"
      - alert: BackstopCallsHanging
        # Calls are counted when they end, so those that never do show only in the gauges.
        expr: |
          min_over_time(backstop_calls_in_progress[5m]) > 0
            unless on (job, instance) rate(backstop_requests_total{status=~"[123].."}[5m]) > 0
            unless on (job, instance) max_over_time(backstop_receiving_calls[5m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "This sidecar has calls under way, and none has got anywhere for minutes. See its status page"
      - alert: BackstopRouteSilent
        expr: backstop_silent_calls >= 3 and backstop_longest_silence_seconds > 300
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} calls hear nothing from {{ $labels.route }}, one of them for over 5 minutes"
      - alert: BackstopDown
        expr: |
          up == 0 and on (job, instance) (max_over_time(backstop_build_info[1d]) or up{job=~".*backstop.*"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "This sidecar does not respond, so its application may reach no vendor"
      - alert: BackstopGone
        expr: count by (job) (max_over_time(backstop_build_info[1h])) unless on (job) up
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Prometheus finds no sidecar of {{ $labels.job }} any more"
      - alert: BackstopModelFailing
        expr: |
          sum without (instance, pod, failed) (rate(backstop_model_attempts_total{failed="true",model!=""}[5m]))
            / sum without (instance, pod, failed) (rate(backstop_model_attempts_total[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Most attempts at {{ $labels.model }} fail, though retries or a fallback may hide it"
      - alert: BackstopQuotaSpent
        expr: sum without (instance, pod, reason) (increase(backstop_give_ups_total{reason="quota_exhausted"}[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "The quota behind {{ $labels.route }} is spent, and waiting will not help"
      - alert: BackstopSpendNearBound
        expr: max without (instance, pod) (backstop_spend_used_ratio) > 0.8 < 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.route }} has spent {{ $value | humanizePercentage }} of its bound on {{ $labels.bound }}"
      - alert: BackstopSpendBoundReached
        expr: sum without (instance, pod, reason) (increase(backstop_give_ups_total{reason="spend_limit"}[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "Calls to {{ $labels.route }} are refused by its bound on spending. The log says which, and until when"
      - alert: BackstopCircuitOpen
        expr: |
          max without (instance, pod) (backstop_open_circuits) > 0
            and on (job, route) rate(backstop_requests_total[5m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A model at upstream {{ $labels.upstream }} of {{ $labels.route }} is down"
      - alert: BackstopStreamsCut
        expr: |
          sum without (instance, pod, cause) (rate(backstop_cut_streams_total[10m]))
            / sum without (instance, pod) (rate(backstop_time_to_first_token_seconds_count[10m])) > 0.02
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of streams from {{ $labels.route }} break off"
      - alert: BackstopOutcomeUnknown
        expr: sum without (instance, pod, code) (increase(backstop_own_errors_total{code="outcome_unknown"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A side effect on {{ $labels.route }} may or may not have happened. See `backstop keys list`"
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
        expr: sum without (instance, pod) (rate(backstop_timeout_warnings_total[1h])) > 0
        labels: {severity: info}
        annotations:
          summary: "A client of {{ $labels.route }} has its timeout in the wrong unit. The log names the fix"
