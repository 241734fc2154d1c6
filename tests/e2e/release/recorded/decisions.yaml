# Written by generate.py.
switches:
  Widget.test.example.com:
    enabled: false
    switched: {user: operator, reason: ü, at: '2026-12-26T08:39:19.013215Z'}
  ConfigMap:
    enabled: true
    switched: {user: operator, reason: '', at: '2026-12-26T08:39:19.074629Z'}
limit:
  rate_limit: {burst: 1, per_second: 0.001}
  rate_limit_override: {user: admin, reason: hot, at: '2026-12-26T08:39:19.191943Z'}
pauses:
  paused: {user: operator, reason: by hand, at: '2026-12-26T08:39:19.322594Z', namespace: released, name: paused}
audit:
  11: {user: operator, reason: by hand, at: '2026-12-26T08:39:19.323258Z', id: 11, action: pause, controller: notes, target: released/paused}
  10: {user: operator, reason: too soon, at: '2026-12-26T08:39:19.293119Z', id: 10, action: resume, controller: notes,
    target: released/paused}
  9: {user: operator, reason: '', at: '2026-12-26T08:39:19.267561Z', id: 9, action: pause, controller: notes, target: released/paused}
  8: {user: operator, reason: now, at: '2026-12-26T08:39:19.243221Z', id: 8, action: reconcile, controller: sites, target: released/reader}
  7: {user: operator, reason: in doubt, at: '2026-12-26T08:39:19.220911Z', id: 7, action: relist, controller: sites, target: Secret}
  6: {user: admin, reason: hot, at: '2026-12-26T08:39:19.192688Z', id: 6, action: set_rate_limit, controller: limited,
    target: '1 at once, then 0.001 a second'}
  5: {user: operator, reason: '', at: '2026-12-26T08:39:19.162308Z', id: 5, action: reset_rate_limit, controller: notes,
    target: '100 at once, then 100 a second'}
  4: {user: operator, reason: '', at: '2026-12-26T08:39:19.132877Z', id: 4, action: set_rate_limit, controller: notes,
    target: '50 at once, then 50 a second'}
  3: {user: operator, reason: '', at: '2026-12-26T08:39:19.075447Z', id: 3, action: switch_on, controller: notes, target: ConfigMap}
  2: {user: operator, reason: '', at: '2026-12-26T08:39:19.044198Z', id: 2, action: switch_off, controller: notes, target: ConfigMap}
  1: {user: operator, reason: ü, at: '2026-12-26T08:39:19.014288Z', id: 1, action: switch_off, controller: stopped, target: Widget.test.example.com}
