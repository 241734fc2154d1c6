# For `promtool test rules`, beside the chart's rendered rules.
rule_files: [rules.yaml]
evaluation_interval: 5m
tests:
  - name: A healthy operator fires nothing, whatever another release does.
    interval: 1m
    input_series:
      - {series: 'operator_redis_up{namespace="ops", service="pages-web"}', values: 1x60}
      - {series: 'operator_redis_up{namespace="ops", service="other-web"}', values: 0x60}
      - {series: 'operator_processes{namespace="ops", service="pages-web", role="worker"}', values: 2x60}
      - {series: 'operator_fights_total{namespace="ops", service="pages-web", controller="c"}', values: 4x60}
      - {series: 'operator_crashes_total{namespace="ops", service="pages-web", controller="c"}', values: 0x30 1x30}
      - {series: 'operator_rollout_state{namespace="ops", service="pages-web", state="rolling"}', values: 1x60}
      - {series: 'operator_rollout_state{namespace="ops", service="pages-web", state="halted"}', values: 0x60}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 1h, exp_samples: []}
  - name: Silence fires.
    interval: 1m
    input_series: []
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{alertname="OperatorMetricsAbsent"}', value: 1}]
  - name: Each trouble fires once, however many web pods report it.
    interval: 1m
    input_series:
      - {series: 'operator_redis_up{namespace="ops", service="pages-web", pod="a"}', values: 0x800}
      - {series: 'operator_redis_up{namespace="ops", service="pages-web", pod="b"}', values: 0x800}
      - {series: 'operator_processes{namespace="ops", service="pages-web", role="worker"}', values: 0x800}
      - {series: 'operator_controller_ready{namespace="ops", service="pages-web", controller="c"}', values: 0x800}
      - {series: 'operator_namespaces{namespace="ops", service="pages-web", state="leaving"}', values: 1x800}
      - {series: 'operator_source_state{namespace="ops", service="pages-web", state="failing"}', values: 1x800}
      - {series: 'operator_source_lagging{namespace="ops", service="pages-web", controller="c"}', values: 1x800}
      - {series: 'operator_source_enabled{namespace="ops", service="pages-web", controller="c"}', values: 0x800}
      - {series: 'operator_queue_oldest_seconds{namespace="ops", service="pages-web", controller="c"}', values: 900x800}
      - {series: 'operator_queue_runnable{namespace="ops", service="pages-web", controller="c"}', values: 5x800}
      - {series: 'operator_objects{namespace="ops", service="pages-web", state="stalled"}', values: 1x800}
      - {series: 'operator_held_prunes{namespace="ops", service="pages-web", controller="c"}', values: 3x800}
      - {series: 'operator_rollout_state{namespace="ops", service="pages-web", state="halted"}', values: 1x800}
      - {series: 'operator_crashes_total{namespace="ops", service="pages-web", controller="c"}', values: 0+1x800}
      - {series: 'operator_fights_total{namespace="ops", service="pages-web", controller="c"}', values: 0+1x800}
      - {series: 'operator_webhook_up{namespace="ops", service="pages-web", webhook="/validate/a"}', values: 0x800}
      - {series: 'controller_runtime_webhook_panics_total{namespace="ops", service="pages-web"}', values: 0+1x800}
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}) == 1)
        eval_time: 13h
        exp_samples: [{labels: "{}", value: 15}]
