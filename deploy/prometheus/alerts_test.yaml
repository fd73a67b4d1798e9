rule_files: [alerts.yaml]
tests:
  - name: a vendor's failures page, and a caller's own mistakes do not
    input_series:
      - {series: 'backstop_requests_total{job="a",route="openai",status="200"}', values: 0+100x20}
      - {series: 'backstop_give_ups_total{job="a",route="openai",reason="attempts_exhausted"}', values: 0+10x20}
      - {series: 'backstop_requests_total{job="a",route="gemini",status="200"}', values: 0+100x20}
      - {series: 'backstop_give_ups_total{job="a",route="gemini",reason="not_retryable"}', values: 0+50x20}
    interval: 1m
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - {labels: 'ALERTS{alertname="BackstopCallsFailing",alertstate="firing",job="a",route="openai",severity="critical"}', value: 1}

  - name: one failing service shows beside 199 times its traffic
    input_series:
      - {series: 'backstop_requests_total{job="rest",instance="1",route="r",status="200"}', values: 0+19900x20}
      - {series: 'backstop_requests_total{job="a",instance="2",route="r",status="200"}', values: 0+50x20}
      - {series: 'backstop_requests_total{job="a",instance="2",route="r",status="502"}', values: 0+50x20}
      - {series: 'backstop_give_ups_total{job="a",instance="2",route="r",reason="outage"}', values: 0+50x20}
    interval: 1m
    alert_rule_test:
      - eval_time: 20m
        alertname: BackstopCallsFailing
        exp_alerts:
          - exp_labels: {job: a, route: r, severity: critical}
            exp_annotations: {summary: 50% of calls to r fail in spite of retries}

  - name: one sidecar gets only 401s, and another's clients all give up
    input_series:
      - {series: 'backstop_requests_total{job="a",instance="1",route="r",status="200"}', values: 0+19900x20}
      - {series: 'backstop_requests_total{job="a",instance="2",route="r",status="401"}', values: 0+10x20}
      - {series: 'backstop_requests_total{job="a",instance="3",route="r",status="499"}', values: 0+10x20}
    interval: 1m
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="BackstopCredentialsRefused",instance="2"}', value: 1}
          - {labels: '{alertname="BackstopNoCallSucceeds",instance="3"}', value: 1}

  - name: calls that all hang page, and a busy sidecar or a long stream does not
    input_series:
      - {series: 'backstop_calls_in_progress{job="a",instance="hung"}', values: 8+0x20}
      - {series: 'backstop_requests_total{job="a",instance="hung",route="r",status="200"}', values: 50+0x20}
      - {series: 'backstop_calls_in_progress{job="a",instance="busy"}', values: 8+0x20}
      - {series: 'backstop_requests_total{job="a",instance="busy",route="r",status="200"}', values: 0+9x20}
      - {series: 'backstop_calls_in_progress{job="a",instance="streaming"}', values: 1+0x20}
      - {series: 'backstop_receiving_calls{job="a",instance="streaming",route="r"}', values: 1+0x20}
      - {series: 'backstop_silent_calls{job="a",instance="busy",route="other"}', values: 4+0x20}
      - {series: 'backstop_longest_silence_seconds{job="a",instance="busy",route="other"}', values: 0+60x20}
    interval: 1m
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="BackstopCallsHanging",instance="hung"}', value: 1}
          - {labels: '{alertname="BackstopRouteSilent",instance="busy"}', value: 1}

  - name: a dead sidecar pages, and neither another dead target nor a replaced pod does
    input_series:
      - {series: 'up{job="a",instance="dead"}', values: 1 1 0+0x18}
      - {series: 'backstop_build_info{job="a",instance="dead",version="1"}', values: 1 1 stale}
      - {series: 'up{job="a",instance="replaced"}', values: 1 1 stale}
      - {series: 'backstop_build_info{job="a",instance="replaced",version="1"}', values: 1 1 stale}
      - {series: 'up{job="database",instance="other"}', values: 0+0x20}
      - {series: 'up{job="b",instance="last"}', values: 1 1 stale}
      - {series: 'backstop_build_info{job="b",instance="last",version="1"}', values: 1 1 stale}
    interval: 1m
    promql_expr_test:
      - expr: count by (alertname, job, instance) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="BackstopDown",job="a",instance="dead"}', value: 1}
          - {labels: '{alertname="BackstopGone",job="b"}', value: 1}

  - name: a model that fails behind a fallback shows, and the alerts clear once nobody calls it
    input_series:
      - {series: 'backstop_open_circuits{job="a",route="r",upstream="0"}', values: 1+0x40}
      - {series: 'backstop_requests_total{job="a",route="r",status="200"}', values: 0+10x20 200+0x20}
      - {series: 'backstop_model_attempts_total{job="a",route="r",model="m",failed="true"}', values: 0+10x20 200+0x20}
    interval: 1m
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="BackstopCircuitOpen"}', value: 1}
          - {labels: '{alertname="BackstopModelFailing"}', value: 1}
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}

  - name: a bound warns as it nears, and pages once, as itself, when it refuses calls
    input_series:
      - {series: 'backstop_spend_used_ratio{job="a",instance="1",route="r",bound="cost"}', values: 0+0.1x9 1+0x20}
      - {series: 'backstop_requests_total{job="a",instance="1",route="r",status="402"}', values: 0+0x9 10+10x20}
      - {series: 'backstop_give_ups_total{job="a",instance="1",route="r",reason="spend_limit"}', values: 0+0x9 10+10x20}
    interval: 1m
    promql_expr_test:
      - {expr: ALERTS, eval_time: 5m, exp_samples: []}
      - expr: count by (alertname) (ALERTS)
        eval_time: 9m
        exp_samples: [{labels: '{alertname="BackstopSpendNearBound"}', value: 1}]
      - expr: count by (alertname) (ALERTS)
        eval_time: 25m
        exp_samples: [{labels: '{alertname="BackstopSpendBoundReached"}', value: 1}]
