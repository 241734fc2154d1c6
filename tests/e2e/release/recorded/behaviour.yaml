# Written by generate.py.
routes:
  pusher POST inbound/flags/ key value:
    status: 200
    fields:
      detail: [string]
  operator PATCH controllers/stopped/sources/Widget.test.example.com/ enabled reason:
    status: 200
    fields:
      controller: [string]
      name: [string]
      type: [string]
      role: [string]
      on_demand: [boolean]
      selector: [string]
      enabled: [boolean]
      synced: [boolean]
      state: [string]
      error: []
      objects: [number]
      watermarks: []
      holder: []
      last_contact: []
      switched: [object]
      switched.user: [string]
      switched.reason: [string]
      switched.at: [string]
  operator PATCH controllers/notes/sources/ConfigMap/ enabled:
    status: 200
    fields:
      controller: [string]
      name: [string]
      type: [string]
      role: [string]
      on_demand: [boolean]
      selector: [string]
      enabled: [boolean]
      synced: [boolean]
      state: [string]
      error: []
      objects: [number]
      watermarks: []
      holder: []
      last_contact: []
      switched: [object]
      switched.user: [string]
      switched.reason: [string]
      switched.at: [string]
  operator PATCH controllers/notes/ rate_limit:
    status: 200
    fields:
      name: [string]
      ready: [boolean]
      blocked_by: [array]
      health: [string]
      why: [string]
      revision: [string]
      rate_limit: [object]
      rate_limit.burst: [number]
      rate_limit.per_second: [number]
      rate_limit_override: []
      counts: [object]
      counts.stalled: [number]
      counts.retrying: [number]
      counts.blocked: [number]
      counts.throttled: [number]
      counts.paused: [number]
      counts.waiting: [number]
      counts.queued: [number]
      counts.running: [number]
      counts.ready: [number]
      oldest_queued_seconds: []
  admin PATCH controllers/limited/ rate_limit reason:
    status: 200
    fields:
      name: [string]
      ready: [boolean]
      blocked_by: [array]
      health: [string]
      why: [string]
      revision: [string]
      rate_limit: [object]
      rate_limit.burst: [number]
      rate_limit.per_second: [number]
      rate_limit_override: [object]
      rate_limit_override.user: [string]
      rate_limit_override.reason: [string]
      rate_limit_override.at: [string]
      counts: [object]
      counts.stalled: [number]
      counts.retrying: [number]
      counts.blocked: [number]
      counts.throttled: [number]
      counts.paused: [number]
      counts.waiting: [number]
      counts.queued: [number]
      counts.running: [number]
      counts.ready: [number]
      oldest_queued_seconds: []
  operator POST controllers/sites/sources/Secret/relist/ reason:
    status: 202
    fields:
      detail: [string]
  operator POST controllers/sites/objects/{namespace}/reader/reconcile/ reason:
    status: 202
    fields:
      detail: [string]
  operator POST controllers/notes/objects/{namespace}/paused/pause/:
    status: 200
    fields:
      detail: [string]
  operator POST controllers/notes/objects/{namespace}/paused/resume/ reason:
    status: 200
    fields:
      detail: [string]
  operator POST controllers/notes/objects/{namespace}/paused/pause/ reason:
    status: 200
    fields:
      detail: [string]
  viewer GET status/:
    status: 200
    fields:
      health: [string]
      problems: [array]
      controllers: [array]
      controllers[].name: [string]
      controllers[].ready: [boolean]
      controllers[].blocked_by: [array]
      controllers[].health: [string]
      controllers[].why: [string]
      controllers[].revision: [string]
      controllers[].rate_limit: [object]
      controllers[].rate_limit.burst: [number]
      controllers[].rate_limit.per_second: [number]
      controllers[].rate_limit_override: [object]
      controllers[].counts: [object]
      controllers[].counts.stalled: [number]
      controllers[].counts.retrying: [number]
      controllers[].counts.blocked: [number]
      controllers[].counts.throttled: [number]
      controllers[].counts.paused: [number]
      controllers[].counts.waiting: [number]
      controllers[].counts.queued: [number]
      controllers[].counts.running: [number]
      controllers[].counts.ready: [number]
      controllers[].oldest_queued_seconds: []
      controllers[].rate_limit_override.user: [string]
      controllers[].rate_limit_override.reason: [string]
      controllers[].rate_limit_override.at: [string]
      sources: [array]
      sources[].controller: [string]
      sources[].name: [string]
      sources[].type: [string]
      sources[].role: [string]
      sources[].on_demand: [boolean]
      sources[].selector: [string]
      sources[].enabled: [boolean]
      sources[].synced: [boolean]
      sources[].state: [string]
      sources[].error: []
      sources[].objects: [number]
      sources[].watermarks: []
      sources[].holder: []
      sources[].last_contact: []
      sources[].switched: [object]
      sources[].switched.user: [string]
      sources[].switched.reason: [string]
      sources[].switched.at: [string]
      objects: [array]
      objects[].controller: [string]
      objects[].namespace: [string]
      objects[].name: [string]
      objects[].state: [string]
      objects[].why: [string]
      objects[].next_run: [string]
      objects[].last_run: [string]
      objects[].fight: []
      processes: [array]
      processes[].id: [string]
      processes[].role: [string]
      processes[].revision: [string]
      processes[].started: [string]
      processes[].slots: [number]
      processes[].busy: [number]
      processes[].problem: []
      activity: [array]
      activity[].at: [string]
      activity[].runs: [number]
      activity[].errors: [number]
  viewer GET controllers/limited/:
    status: 200
    fields:
      name: [string]
      ready: [boolean]
      blocked_by: [array]
      health: [string]
      why: [string]
      revision: [string]
      rate_limit: [object]
      rate_limit.burst: [number]
      rate_limit.per_second: [number]
      rate_limit_override: [object]
      rate_limit_override.user: [string]
      rate_limit_override.reason: [string]
      rate_limit_override.at: [string]
      counts: [object]
      counts.stalled: [number]
      counts.retrying: [number]
      counts.blocked: [number]
      counts.throttled: [number]
      counts.paused: [number]
      counts.waiting: [number]
      counts.queued: [number]
      counts.running: [number]
      counts.ready: [number]
      oldest_queued_seconds: []
  viewer GET controllers/stopped/sources/Widget.test.example.com/:
    status: 200
    fields:
      controller: [string]
      name: [string]
      type: [string]
      role: [string]
      on_demand: [boolean]
      selector: [string]
      enabled: [boolean]
      synced: [boolean]
      state: [string]
      error: []
      objects: [number]
      watermarks: []
      holder: []
      last_contact: []
      switched: [object]
      switched.user: [string]
      switched.reason: [string]
      switched.at: [string]
  viewer GET controllers/sites/sources/ConfigMap/:
    status: 200
    fields:
      controller: [string]
      name: [string]
      type: [string]
      role: [string]
      on_demand: [boolean]
      selector: [string]
      enabled: [boolean]
      synced: [boolean]
      state: [string]
      error: []
      objects: [number]
      watermarks: []
      holder: []
      last_contact: []
      switched: []
  viewer GET controllers/sites/sources/flags/cache/entry/?key=colour:
    status: 200
    fields:
      key: [string]
      value: [string]
  viewer GET controllers/sites/objects/{namespace}/reader/:
    status: 200
    fields:
      controller: [string]
      namespace: [string]
      name: [string]
      state: [string]
      why: [string]
      next_run: []
      last_run: [string]
      fight: []
      paused: []
      paused_by_annotation: [boolean]
      failures: [number]
      bucket: [object]
      bucket.burst: [number]
      bucket.per_second: [number]
      bucket.level: [number]
      children: [array]
      reads: [array]
      reads[].source: [string]
      reads[].key: []
      reads[].description: [string]
      history: [array]
      history[].at: [string]
      history[].seconds: [number]
      history[].outcome: [string]
      history[].attempt: [number]
      history[].causes: [array]
      history[].causes[].what: [string]
      history[].causes[].source: [string]
      history[].causes[].key: [string]
      history[].causes[].writer: [string]
      history[].writes: [array]
      history[].message: [string]
      history[].traceback: [string]
  viewer GET controllers/sites/objects/{namespace}/repaired/:
    status: 200
    fields:
      controller: [string]
      namespace: [string]
      name: [string]
      state: [string]
      why: [string]
      next_run: [string]
      last_run: [string]
      fight: []
      paused: []
      paused_by_annotation: [boolean]
      failures: [number]
      bucket: [object]
      bucket.burst: [number]
      bucket.per_second: [number]
      bucket.level: [number]
      children: [array]
      children[].source: [string]
      children[].key: [string]
      children[].description: [string]
      reads: [array]
      history: [array]
      history[].at: [string]
      history[].seconds: [number]
      history[].outcome: [string]
      history[].attempt: [number]
      history[].causes: [array]
      history[].causes[].what: [string]
      history[].causes[].source: [string]
      history[].causes[].key: [string]
      history[].causes[].writer: [string]
      history[].writes: [array]
      history[].message: [string]
      history[].traceback: [string]
  viewer GET controllers/notes/objects/{namespace}/paused/:
    status: 200
    fields:
      controller: [string]
      namespace: [string]
      name: [string]
      state: [string]
      why: [string]
      next_run: []
      last_run: [string]
      fight: []
      paused: [object]
      paused.user: [string]
      paused.reason: [string]
      paused.at: [string]
      paused_by_annotation: [boolean]
      failures: [number]
      bucket: [object]
      bucket.burst: [number]
      bucket.per_second: [number]
      bucket.level: [number]
      children: [array]
      reads: [array]
      history: [array]
      history[].at: [string]
      history[].seconds: [number]
      history[].outcome: [string]
      history[].attempt: [number]
      history[].causes: [array]
      history[].causes[].what: [string]
      history[].causes[].source: [string]
      history[].causes[].key: [string]
      history[].causes[].writer: [string]
      history[].writes: [array]
      history[].message: [string]
      history[].traceback: [string]
  viewer GET controllers/?limit=2&cursor=:
    status: 200
    fields:
      results: [array]
      results[].name: [string]
      results[].ready: [boolean]
      results[].blocked_by: [array]
      results[].health: [string]
      results[].why: [string]
      results[].revision: [string]
      results[].rate_limit: [object]
      results[].rate_limit.burst: [number]
      results[].rate_limit.per_second: [number]
      results[].rate_limit_override: [object]
      results[].counts: [object]
      results[].counts.stalled: [number]
      results[].counts.retrying: [number]
      results[].counts.blocked: [number]
      results[].counts.throttled: [number]
      results[].counts.paused: [number]
      results[].counts.waiting: [number]
      results[].counts.queued: [number]
      results[].counts.running: [number]
      results[].counts.ready: [number]
      results[].oldest_queued_seconds: []
      results[].rate_limit_override.user: [string]
      results[].rate_limit_override.reason: [string]
      results[].rate_limit_override.at: [string]
      next: [string]
  viewer GET controllers/sites/sources/?limit=2&cursor=:
    status: 200
    fields:
      results: [array]
      results[].controller: [string]
      results[].name: [string]
      results[].type: [string]
      results[].role: [string]
      results[].on_demand: [boolean]
      results[].selector: [string]
      results[].enabled: [boolean]
      results[].synced: [boolean]
      results[].state: [string]
      results[].error: []
      results[].objects: [number]
      results[].watermarks: []
      results[].holder: []
      results[].last_contact: []
      results[].switched: []
      next: [string]
  viewer GET controllers/sites/sources/flags/cache/?limit=1&cursor=:
    status: 200
    fields:
      results: [array]
      results[].key: [string]
      next: [string]
  viewer GET controllers/sites/objects/?limit=1&cursor=:
    status: 200
    fields:
      results: [array]
      results[].controller: [string]
      results[].namespace: [string]
      results[].name: [string]
      results[].state: [string]
      results[].why: [string]
      results[].next_run: [string]
      results[].last_run: [string]
      results[].fight: []
      next: [string]
  viewer GET controllers/notes/pauses/?limit=1&cursor=:
    status: 200
    fields:
      results: [array]
      results[].user: [string]
      results[].reason: [string]
      results[].at: [string]
      results[].namespace: [string]
      results[].name: [string]
      next: []
  viewer GET audit/?limit=2&cursor=:
    status: 200
    fields:
      results: [array]
      results[].user: [string]
      results[].reason: [string]
      results[].at: [string]
      results[].id: [number]
      results[].action: [string]
      results[].controller: [string]
      results[].target: [string]
      next: [string]
filters: {'controllers/sites/sources/flags/cache/?search=COL': 1, 'controllers/sites/objects/?search=PAIR&namespace={namespace}': 1,
  'controllers/sites/objects/?namespace=elsewhere': 0, 'controllers/stopped/objects/?state=stalled': 0, 'controllers/stopped/objects/?state=retrying': 0,
  'controllers/stopped/objects/?state=blocked': 0, 'controllers/stopped/objects/?state=throttled': 0, 'controllers/stopped/objects/?state=paused': 0,
  'controllers/stopped/objects/?state=waiting': 0, 'controllers/stopped/objects/?state=queued': 0, 'controllers/stopped/objects/?state=running': 0,
  'controllers/stopped/objects/?state=ready': 1, 'audit/?limit=3': 3, 'audit/?controller=sites': 2, 'audit/?target=ConfigMap': 2,
  'audit/?user=admin': 1, 'audit/?action=switch_off': 2, 'audit/?action=switch_on': 1, 'audit/?action=relist': 1, 'audit/?action=pause': 2,
  'audit/?action=resume': 1, 'audit/?action=reconcile': 1, 'audit/?action=set_rate_limit': 2, 'audit/?action=reset_rate_limit': 1}
refusals:
  anonymous GET status/:
    status: 401
    fields:
      detail: [string]
  pusher GET status/:
    status: 403
    fields:
      detail: [string]
  operator GET controllers/unknown/:
    status: 404
    fields:
      detail: [string]
  operator GET audit/?limit=0:
    status: 400
    fields:
      limit: [array]
      detail: [string]
  operator PATCH controllers/notes/ rate_limit:
    status: 400
    fields:
      rate_limit.burst: [array]
      detail: [string]
  operator POST controllers/notes/objects/{namespace}/paused/reconcile/:
    status: 409
    fields:
      detail: [string]
  viewer POST inbound/flags/ key value:
    status: 403
    fields:
      detail: [string]
  viewer PATCH controllers/stopped/sources/Widget.test.example.com/ enabled reason:
    status: 403
    fields:
      detail: [string]
  viewer PATCH controllers/notes/sources/ConfigMap/ enabled:
    status: 403
    fields:
      detail: [string]
  viewer PATCH controllers/notes/ rate_limit:
    status: 403
    fields:
      detail: [string]
  viewer PATCH controllers/limited/ rate_limit reason:
    status: 403
    fields:
      detail: [string]
  viewer POST controllers/sites/sources/Secret/relist/ reason:
    status: 403
    fields:
      detail: [string]
  viewer POST controllers/sites/objects/{namespace}/reader/reconcile/ reason:
    status: 403
    fields:
      detail: [string]
  viewer POST controllers/notes/objects/{namespace}/paused/pause/:
    status: 403
    fields:
      detail: [string]
  viewer POST controllers/notes/objects/{namespace}/paused/resume/ reason:
    status: 403
    fields:
      detail: [string]
  viewer POST controllers/notes/objects/{namespace}/paused/pause/ reason:
    status: 403
    fields:
      detail: [string]
pages: {/healthz: 200, /readyz: 200, /metrics: 200, /api/v1/docs/: 200, /api/v1/schema/: 200, /admin/: 200, /admin/operator_app/: 200,
  /admin/operator_app/overview/: 200, /admin/operator_app/overview/sites/: 200, /admin/operator_app/source/: 200, '/admin/operator_app/source/sites/flags/?search=col': 200,
  '/admin/operator_app/source/sites/flags/entry/?key=colour': 200, '/admin/operator_app/object/?controller=sites&state=ready&namespace={namespace}&search=re': 200,
  '/admin/operator_app/object/sites/{namespace}/reader/': 200, '/admin/operator_app/auditentry/?controller=notes&target=ConfigMap&user=operator&action=switch_on': 200}
metrics:
  operator_redis_up:
    type: gauge
    labels: ''
    values: []
  operator_controller_ready:
    type: gauge
    labels: controller
    values: []
  operator_source_synced:
    type: gauge
    labels: controller source
    values: []
  operator_source_enabled:
    type: gauge
    labels: controller source
    values: []
  operator_source_state:
    type: gauge
    labels: controller source state
    values: [state=absent, state=disabled, state=failing, state=idle, state=synced, state=syncing]
  operator_processes:
    type: gauge
    labels: role
    values: [role=informer, role=worker]
  operator_source_objects:
    type: gauge
    labels: controller source
    values: []
  operator_objects:
    type: gauge
    labels: controller state
    values: [state=blocked, state=paused, state=queued, state=ready, state=retrying, state=running, state=stalled, state=throttled,
      state=waiting]
  workqueue_depth:
    type: gauge
    labels: controller name
    values: []
  operator_queue_runnable:
    type: gauge
    labels: controller
    values: []
  operator_queue_oldest_seconds:
    type: gauge
    labels: controller
    values: []
  controller_runtime_active_workers:
    type: gauge
    labels: controller
    values: []
  controller_runtime_reconcile:
    type: counter
    labels: controller result
    values: [result=error, result=requeue, result=requeue_after, result=success]
  controller_runtime_reconcile_errors:
    type: counter
    labels: controller
    values: []
  controller_runtime_terminal_reconcile_errors:
    type: counter
    labels: controller
    values: []
  controller_runtime_reconcile_timeouts:
    type: counter
    labels: controller
    values: []
  operator_writes:
    type: counter
    labels: controller
    values: []
  operator_crashes:
    type: counter
    labels: controller
    values: []
  operator_throttled:
    type: counter
    labels: controller
    values: []
  operator_rests:
    type: counter
    labels: controller
    values: []
  operator_fights:
    type: counter
    labels: controller
    values: []
  controller_runtime_reconcile_time_seconds:
    type: histogram
    labels: controller le
    values: [le=+Inf, le=0.001, le=0.005, le=0.01, le=0.025, le=0.05, le=0.1, le=0.25, le=0.5, le=1, le=10, le=2.5, le=30,
      le=300, le=5, le=60]
  workqueue_queue_duration_seconds:
    type: histogram
    labels: controller le name
    values: [le=+Inf, le=0.001, le=0.005, le=0.01, le=0.025, le=0.05, le=0.1, le=0.25, le=0.5, le=1, le=10, le=2.5, le=30,
      le=300, le=5, le=60]
  rest_client_requests:
    type: counter
    labels: code method
    values: []
  operator_filtered_events:
    type: counter
    labels: reason
    values: [reason=own, reason=status]
  operator_source_relists:
    type: counter
    labels: controller source
    values: []
cluster:
  annotated:
    finalizers: ''
    annotations: {operator-app.io/paused: 'true'}
    owners: []
    managers: [operator-app/notes Update, test Update]
    conditions: [Ready True Reconciled]
  deleted:
    finalizers: operator-app.io/sites
    annotations: {children.operator-app.io/sites: elsewhere}
    owners: []
    managers: [operator-app/sites Update, test Update]
    conditions: [Ready True Reconciled]
  drifted:
    finalizers: ''
    annotations: {}
    owners: []
    managers: [operator-app/notes Update, test Update]
    conditions: [Ready True Reconciled]
  failing:
    finalizers: ''
    annotations: {}
    owners: []
    managers: [operator-app/notes Update, test Update]
    conditions: [Ready False Error]
  halted:
    finalizers: ''
    annotations: {}
    owners: []
    managers: [operator-app/stopped Update, test Update]
    conditions: [Ready True Reconciled]
  intruder:
    finalizers: ''
    annotations: {}
    owners: []
    managers: [operator-app/notes Update, test Update]
    conditions: [Ready False NotOwned]
  late:
    finalizers: ''
    annotations: {}
    owners: []
    managers: [operator-app/hasty Update, test Update]
    conditions: [Ready False TimedOut]
  paused:
    finalizers: ''
    annotations: {}
    owners: []
    managers: [operator-app/notes Update, test Update]
    conditions: [Ready True Reconciled]
  pruned:
    finalizers: operator-app.io/sites
    annotations: {children.operator-app.io/sites: elsewhere}
    owners: []
    managers: [operator-app/sites Update, test Update]
    conditions: [Ready True Reconciled]
  reader:
    finalizers: operator-app.io/sites
    annotations: {}
    owners: []
    managers: [operator-app/sites Update, test Update]
    conditions: [Ready True Reconciled]
  remote:
    finalizers: operator-app.io/notes
    annotations: {}
    owners: []
    managers: [operator-app/notes Update, test Update]
    conditions: [Ready True Reconciled]
  repaired:
    finalizers: operator-app.io/sites
    annotations: {children.operator-app.io/sites: elsewhere}
    owners: []
    managers: [operator-app/sites Update, test Update]
    conditions: [Ready True Reconciled]
  slow:
    finalizers: ''
    annotations: {}
    owners: []
    managers: [operator-app/limited Update, test Update]
    conditions: [Ready True Reconciled]
  stalled:
    finalizers: ''
    annotations: {}
    owners: []
    managers: [operator-app/notes Update, test Update]
    conditions: [Ready False Terminal, Stalled True Terminal]
  waiting:
    finalizers: ''
    annotations: {}
    owners: []
    managers: [operator-app/notes Update, test Update]
    conditions: [Ready False Waiting]
  deleted-created:
    finalizers: ''
    annotations:
      operator-app.io/owner: {controller: sites, primary: released/deleted, uid: varies, child: ConfigMap/released/deleted-created,
        via: create, keep: false, desired: varies}
    owners: [deleted True]
    managers: [operator-app/sites Update]
    conditions: []
  deleted-kept:
    finalizers: ''
    annotations:
      operator-app.io/owner: {controller: sites, primary: released/deleted, uid: varies, child: ConfigMap/released/deleted-kept,
        via: apply, keep: true, desired: varies}
    owners: []
    managers: [operator-app/sites Apply]
    conditions: []
  deleted-plain:
    finalizers: ''
    annotations:
      operator-app.io/owner: {controller: sites, primary: released/deleted, uid: varies, child: ConfigMap/released/deleted-plain,
        via: apply, keep: false, desired: varies}
    owners: [deleted True]
    managers: [operator-app/sites Apply]
    conditions: []
  drifted-plain:
    finalizers: ''
    annotations:
      operator-app.io/owner: {controller: notes, primary: released/drifted, uid: varies, child: ConfigMap/released/drifted-plain,
        via: apply, keep: false, desired: varies}
    owners: [drifted True]
    managers: [operator-app/notes Apply]
    conditions: []
  pruned-created:
    finalizers: ''
    annotations:
      operator-app.io/owner: {controller: sites, primary: released/pruned, uid: varies, child: ConfigMap/released/pruned-created,
        via: create, keep: false, desired: varies}
    owners: [pruned True]
    managers: [operator-app/sites Update]
    conditions: []
  pruned-kept:
    finalizers: ''
    annotations:
      operator-app.io/owner: {controller: sites, primary: released/pruned, uid: varies, child: ConfigMap/released/pruned-kept,
        via: apply, keep: true, desired: varies}
    owners: []
    managers: [operator-app/sites Apply]
    conditions: []
  pruned-plain:
    finalizers: ''
    annotations:
      operator-app.io/owner: {controller: sites, primary: released/pruned, uid: varies, child: ConfigMap/released/pruned-plain,
        via: apply, keep: false, desired: varies}
    owners: [pruned True]
    managers: [operator-app/sites Apply]
    conditions: []
  repaired-plain:
    finalizers: ''
    annotations:
      operator-app.io/owner: {controller: sites, primary: released/repaired, uid: varies, child: ConfigMap/released/repaired-plain,
        via: apply, keep: false, desired: varies}
    owners: [repaired True]
    managers: [operator-app/sites Apply]
    conditions: []
  deleted-away:
    finalizers: ''
    annotations:
      operator-app.io/owner: {controller: sites, primary: released/deleted, uid: varies, child: ConfigMap/released-away/deleted-away,
        via: apply, keep: false, desired: varies}
    owners: []
    managers: [operator-app/sites Apply]
    conditions: []
  pruned-away:
    finalizers: ''
    annotations:
      operator-app.io/owner: {controller: sites, primary: released/pruned, uid: varies, child: ConfigMap/released-away/pruned-away,
        via: apply, keep: false, desired: varies}
    owners: []
    managers: [operator-app/sites Apply]
    conditions: []
  remote-away:
    finalizers: ''
    annotations:
      operator-app.io/owner: {controller: notes, primary: released/remote, uid: varies, child: ConfigMap/released-away/remote-away,
        via: apply, keep: false, desired: varies}
    owners: []
    managers: [operator-app/notes Apply]
    conditions: []
  repaired-away:
    finalizers: ''
    annotations:
      operator-app.io/owner: {controller: sites, primary: released/repaired, uid: varies, child: ConfigMap/released-away/repaired-away,
        via: apply, keep: false, desired: varies}
    owners: []
    managers: [operator-app/sites Apply]
    conditions: []
  pruned-secret:
    finalizers: ''
    annotations:
      operator-app.io/owner: {controller: sites, primary: released/pruned, uid: varies, child: Secret/released/pruned-secret,
        via: apply, keep: false, desired: varies}
    owners: [pruned True]
    managers: [operator-app/sites Apply]
    conditions: []
  repaired-secret:
    finalizers: ''
    annotations:
      operator-app.io/owner: {controller: sites, primary: released/repaired, uid: varies, child: Secret/released/repaired-secret,
        via: apply, keep: false, desired: varies}
    owners: [repaired True]
    managers: [operator-app/sites Apply]
    conditions: []
  repaired-service:
    finalizers: ''
    annotations:
      operator-app.io/owner: {controller: sites, primary: released/repaired, uid: varies, child: Service/released/repaired-service,
        via: apply, keep: false, desired: varies}
    owners: [repaired True]
    managers: [operator-app/sites Apply]
    conditions: []
  the source of Events: {component: operator-app/sites}
log: {time: varies, level: INFO, logger: operator_app.run, message: Hello., controller: sites, namespace: released, name: reader}
