# The chart replaces $release with the labels of this Helm release's web pods.
# All those pods report the same numbers, so the rules take the max over them.
groups:
  - name: django-kube-operator
    rules:
      - alert: OperatorMetricsAbsent
        expr: absent(operator_redis_up{$release})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No metrics are being scraped, so no other alert can fire. Check the web pods, their database and the metrics token.
      - alert: OperatorRedisDown
        expr: max by (namespace, service) (operator_redis_up{$release}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Redis does not answer, so nothing is reconciled.
      - alert: OperatorProcessesMissing
        expr: max by (namespace, service, role) (operator_processes{$release}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No {{ $labels.role }} is alive, so nothing is reconciled.
      - alert: OperatorControllerBlocked
        expr: max by (namespace, service, controller) (operator_controller_ready{$release}) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Controller {{ $labels.controller }} cannot run. The admin names the source that blocks it.
      - alert: OperatorPrunesHeld
        expr: max by (namespace, service, controller) (operator_held_prunes{$release}) > 0
        labels: {severity: critical}
        annotations:
          summary: Controller {{ $labels.controller }} would delete {{ $value }} children. Roll back or approve before the holds run out.
      - alert: OperatorRolloutHalted
        expr: max by (namespace, service, controller) (operator_rollout_state{$release, state="halted"}) == 1
        labels: {severity: warning}
        annotations:
          summary: The rollout of {{ $labels.controller }} is halted, because objects got worse. Roll back, abort or promote it.
      - alert: OperatorSourceFailing
        expr: max by (namespace, service, controller, source) (operator_source_state{$release, state="failing"}) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Source {{ $labels.source }} of {{ $labels.controller }} cannot sync. The admin shows the error.
      - alert: OperatorSourceLagging
        expr: max by (namespace, service, controller, source) (operator_source_lagging{$release}) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Polling of {{ $labels.source }} cannot keep its period, so {{ $labels.controller }} sees changes late. Raise its concurrency.
      - alert: OperatorSourceLeftOff
        expr: max by (namespace, service, controller, source) (operator_source_enabled{$release}) == 0
        for: 12h
        labels: {severity: info}
        annotations:
          summary: Source {{ $labels.source }} of {{ $labels.controller }} is still switched off.
      - alert: OperatorNamespaceNotReleased
        expr: max by (namespace, service, controller) (operator_namespaces{$release, state="leaving"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A namespace has left {{ $labels.controller }}, and objects there may still have its finalizer. The admin says why.
      - alert: OperatorQueueSlow
        expr: >-
          max by (namespace, service, controller) (operator_queue_oldest_seconds{$release}) > 300
          and max by (namespace, service, controller) (operator_queue_runnable{$release}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Objects of {{ $labels.controller }} have been waiting over five minutes for a worker.
      - alert: OperatorObjectsFailing
        expr: max by (namespace, service, controller, state) (operator_objects{$release, state=~"retrying|stalled"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Controller {{ $labels.controller }} has {{ $value }} {{ $labels.state }} objects. The admin says why.
      - alert: OperatorRunsCrashing
        expr: max by (namespace, service, controller) (increase(operator_crashes_total{$release}[15m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: Workers keep dying during runs of {{ $labels.controller }}. Check the workers' memory limit.
      - alert: OperatorFighting
        expr: max by (namespace, service, controller) (increase(operator_fights_total{$release}[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Another writer keeps undoing what {{ $labels.controller }} writes. The admin names that writer.
      - alert: OperatorWebhookDown
        expr: max by (namespace, service, webhook) (operator_webhook_up{$release}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The webhook {{ $labels.webhook }} has no server, or is not registered. The admin says which.
      - alert: OperatorWebhookFailing
        expr: max by (namespace, service, webhook) (increase(controller_runtime_webhook_panics_total{$release}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The webhook {{ $labels.webhook }} keeps raising or timing out. The admin has its tracebacks.
