# Written by generate.py.
exports:
  operator_app:
    ApiError:
      ():
        takes: [message at 1, message, message='', status, status=0, reason, reason='', retry_after, retry_after=None,
          details, details=None]
        needs: []
      bases: [Exception, BaseException]
    Conflict:
      ():
        takes: [message at 1, message, message='', status, status=0, reason, reason='', retry_after, retry_after=None,
          details, details=None]
        needs: []
      bases: [ApiError, Exception, BaseException]
    Context:
      apply:
        takes: [manifest at 1, manifest, keep, keep=None]
        needs: [manifest]
      condition:
        takes: [type at 1, type, status at 2, status, reason at 3, reason, message at 4, message, message='']
        needs: [type, status, reason]
      create:
        takes: [manifest at 1, manifest, keep, keep=False]
        needs: [manifest]
      delete:
        takes: [obj at 1, obj]
        needs: [obj]
      event:
        takes: [reason at 1, reason, message at 2, message, warning at 3, warning, warning=False]
        needs: [reason, message]
      get:
        takes: [kind at 1, kind, name at 2, name, name=None, namespace at 3, namespace, namespace=None, key, key=None]
        needs: [kind]
      list:
        takes: [kind at 1, kind, selector at 2, selector, selector=None, namespace at 3, namespace, namespace=None, all_namespaces
            at 4, all_namespaces, all_namespaces=False]
        needs: [kind]
      patch:
        takes: [obj at 1, obj, merge_patch at 2, merge_patch]
        needs: [obj, merge_patch]
      requeue:
        takes: [after at 1, after]
        needs: [after]
      serves:
        takes: [kind at 1, kind]
        needs: [kind]
      spec: {}
      status: {}
    Controller:
      ():
        takes: [name at 1, name, kind at 2, kind, owns, owns=(), uses, uses=(), rate_limit, 'rate_limit=LeakyBucket(burst=10,
            per_second=1.0)', resync, resync=36000, timeout, timeout=120, status, status=None]
        needs: [name, kind]
      cleanup:
        takes: [function at 1, function]
        needs: []
      reconcile:
        takes: [function at 1, function]
        needs: []
    Inbound:
      ():
        takes: [name at 1, name]
        needs: [name]
      type: {}
    Kind:
      ():
        takes: [api_version at 1, api_version, kind at 2, kind, selector, selector=None, spec, spec=None, plural, plural=None,
          scope, scope=None, short_names, short_names=()]
        needs: [api_version, kind]
      group: {}
      name: {}
    LeakyBucket:
      ():
        takes: [burst at 1, burst, burst=10, per_second at 2, per_second, per_second=1.0]
        needs: []
      burst: {}
      per_second: {}
    Manifest: {}
    NotFound:
      ():
        takes: [message at 1, message, message='', status, status=0, reason, reason='', retry_after, retry_after=None,
          details, details=None]
        needs: []
      bases: [ApiError, Exception, BaseException]
    NotOwned:
      ():
        takes: []
        needs: []
      bases: [Exception, BaseException]
    OnDemand:
      ():
        takes: [kind at 1, kind]
        needs: [kind]
    Polling:
      ():
        takes: [name at 1, name, fetch at 2, fetch, every at 3, every, timeout, timeout=60]
        needs: [name, fetch, every]
      type: {}
      refresh:
        takes: []
        needs: []
    PollingEach:
      ():
        takes: [name at 1, name, fetch at 2, fetch, every at 3, every, timeout, timeout=60]
        needs: [name, fetch, every]
      type: {}
      refresh:
        takes: []
        needs: []
    Terminal:
      ():
        takes: [message at 1, message]
        needs: [message]
      bases: [Exception, BaseException]
    Waiting:
      ():
        takes: [message at 1, message, retry_after at 2, retry_after, retry_after=None]
        needs: [message]
      bases: [Exception, BaseException]
  operator_app.testing:
    Cluster:
      apply:
        takes: [source at 1, source]
        needs: [source]
      condition:
        takes: [kind at 1, kind, name at 2, name, type at 3, type, type='Ready', namespace at 4, namespace, namespace=None]
        needs: [kind, name]
      delete:
        takes: [kind at 1, kind, name at 2, name, namespace at 3, namespace, namespace=None]
        needs: [kind, name]
      get:
        takes: [kind at 1, kind, name at 2, name, namespace at 3, namespace, namespace=None]
        needs: [kind, name]
      list:
        takes: [kind at 1, kind, selector at 2, selector, selector=None, namespace at 3, namespace, namespace=None, all_namespaces
            at 4, all_namespaces, all_namespaces=False]
        needs: [kind]
      logs: {}
      patch:
        takes: [kind at 1, kind, name at 2, name, merge_patch at 3, merge_patch, namespace at 4, namespace, namespace=None]
        needs: [kind, name, merge_patch]
      runs: {}
      settle:
        takes: [timeout, timeout=60.0, allow_errors, allow_errors=False, horizon, horizon=2]
        needs: []
      until:
        takes: [condition at 1, condition, timeout at 2, timeout, timeout=60.0]
        needs: [condition]
      writes: {}
    NotSettled:
      ():
        takes: []
        needs: []
      bases: [AssertionError, Exception, BaseException]
  operator_app.project:
    base_settings:
      takes: [state at 0, state, apps, apps=(), modules, modules=(), prefix, prefix='']
      needs: [state]
    manage:
      takes: [settings_module at 0, settings_module, argv at 1, argv, argv=None]
      needs: [settings_module]
  operator_app.sandbox:
    MySqlServer: {}
    PostgresServer: {}
    Process: {}
    RedisServer: {}
    Sandbox:
      ():
        takes: [directory at 1, directory, directory=None, audit, audit=False, mysql, mysql=False, garbage_collector,
          garbage_collector=True, mark_ready, mark_ready=True]
        needs: []
      environment:
        takes: []
        needs: []
      issue_certificate:
        takes: [user at 1, user, groups at 2, groups, groups=()]
        needs: [user]
      kubectl: {}
      kubectl_directory:
        takes: []
        needs: []
      processes:
        takes: []
        needs: []
      restart_api_server:
        takes: []
        needs: []
      restart_redis:
        takes: []
        needs: []
      restore_etcd:
        takes: [snapshot at 1, snapshot]
        needs: [snapshot]
      snapshot_etcd:
        takes: []
        needs: []
      start:
        takes: []
        needs: []
      stop:
        takes: []
        needs: []
      wait_for_api_server:
        takes: [timeout at 1, timeout, timeout=120]
        needs: []
      wait_for_redis:
        takes: [timeout at 1, timeout, timeout=120]
        needs: []
      write_kubeconfig:
        takes: [path at 1, path, token, token=None, token_file, token_file=None, certificate, certificate=None, server,
          server=None]
        needs: [path]
    SandboxError:
      ():
        takes: []
        needs: []
      bases: [RuntimeError, Exception, BaseException]
    find:
      takes: [name at 0, name]
      needs: [name]
    free_port:
      takes: []
      needs: []
attributes:
  Kind: [api_version, kind, plural, scope, selector, short_names, spec]
  OnDemand: [kind]
  LeakyBucket: [burst, per_second]
  Controller: [kind, name, rate_limit, resync, status, timeout]
  Polling: [every, fetch, name, timeout]
  PollingEach: [every, fetch, name, timeout]
  Inbound: [name]
  Waiting: [retry_after]
  ApiError: [details, reason, retry_after, status]
  NotFound: [details, reason, retry_after, status]
  Conflict: [details, reason, retry_after, status]
import_paths:
  config.celery:app: {}
  config.settings: {}
  config.urls:urlpatterns: {}
  config.wsgi:application: {}
  operator_app.admin:register:
    takes: [site at 0, site]
    needs: [site]
  operator_app.cli.main:main:
    takes: [argv at 0, argv, argv=None]
    needs: []
  operator_app.conf:split_list:
    takes: [value at 0, value]
    needs: [value]
  operator_app.conf:unquoted:
    takes: [text at 0, text]
    needs: [text]
  operator_app.consumer:EagerConsumer: {}
  operator_app.logs:JsonFormatter: {}
  operator_app.logs:TextFormatter: {}
  operator_app.logs:logging_config:
    takes: [log_format at 0, log_format, log_format='text', level at 1, level, level='INFO']
    needs: []
  operator_app.middleware:DatabaseOutage: {}
  operator_app.middleware:LoginThrottle: {}
  operator_app.migrations.0001_initial: {}
  operator_app.project.celery:app: {}
  operator_app.project.urls:urlpatterns: {}
  operator_app.project.wsgi:application: {}
  operator_app.tasks: {}
  operator_app.testing.plugin: {}
  operator_app.urls:urlpatterns: {}
registered_names:
  tasks: [operator_app.drain]
  loggers: [operator_app]
  template tags: [operator_summary]
  templates: [operator_app/admin/index.html]
commands:
  manage.py crds:
    takes: ['argument 0, nargs *, default None']
    needs: []
  manage.py operatorstatus:
    takes: ['--json, nargs 0, default False', '--check, nargs 0, default False']
    needs: []
  manage.py rbac:
    takes: ['--name, nargs None, default ''operator''', '--service-account, nargs None, default None', '--read-only, nargs
        *, default None', '--offline, nargs 0, default False', '--format, nargs None, default ''manifests''', --format
        manifests, --format values]
    needs: []
  manage.py runinformers:
    takes: []
    needs: []
  manage.py runoperator:
    takes: ['--sandbox, nargs 0, default False', '--mysql, nargs 0, default False', '--reload, nargs 0, default False',
      '--port, nargs None, default None']
    needs: []
  manage.py why:
    takes: ['argument 0, nargs None, default None', 'argument 1, nargs None, default None', '--json, nargs 0, default
        False']
    needs: [argument 0, argument 1]
  operator-app run:
    takes: ['argument 0, nargs None, default None', '--sandbox, nargs 0, default False', '--mysql, nargs 0, default False',
      '--reload, nargs 0, default False', '--port, nargs None, default None']
    needs: [argument 0]
  operator-app crds:
    takes: ['argument 0, nargs None, default None', 'argument 1, nargs ..., default None']
    needs: [argument 0]
  operator-app rbac:
    takes: ['argument 0, nargs None, default None', 'argument 1, nargs ..., default None']
    needs: [argument 0]
  operator-app new:
    takes: ['argument 0, nargs None, default None']
    needs: [argument 0]
settings:
  defaults: {kubeconfig: None, redis_url: '''redis://127.0.0.1:6379/0''', sentinel_master: '''mymaster''', prefix: '''operator''',
    modules: (), namespaces: (), api_qps: '100', revision: None, queue: '''operator''', page_size: '500', probe_address: None,
    log_format: '''text'''}
  from variables: {kubeconfig: '''/one:/two''', redis_url: '''rediss://redis:6380/2''', sentinel_master: '''main''', prefix: '''shop''',
    modules: '(''shop.operators'', ''more'')', namespaces: '(''one'', ''two'')', api_qps: '2.5', revision: '''v2''', queue: '''reconciles''',
    page_size: '7', probe_address: '(''127.0.0.1'', 8081)', log_format: '''json'''}
  from OPERATOR: {kubeconfig: '''/one:/two''', redis_url: '''rediss://redis:6380/2''', sentinel_master: '''main''', prefix: '''shop''',
    modules: '(''shop.operators'', ''more'')', namespaces: '(''one'', ''two'')', api_qps: '2.5', revision: '''v2''', queue: '''reconciles''',
    page_size: '7', probe_address: '(''127.0.0.1'', 8081)', log_format: '''json'''}
project_settings:
  defaults: {SECRET_KEY: a key for tests a key for tests a key for tests a key for tests, SECURE_SSL_REDIRECT: null, SESSION_COOKIE_SECURE: null,
    ALLOWED_HOSTS: '[''localhost'', ''127.0.0.1'', ''[::1]'']', database: django.db.backends.sqlite3  db.sqlite3, log level: INFO}
  production: {SECRET_KEY: a key for tests a key for tests a key for tests a key for tests, SECURE_SSL_REDIRECT: true,
    SESSION_COOKIE_SECURE: true, ALLOWED_HOSTS: '[''localhost'', ''127.0.0.1'', ''[::1]'']', database: django.db.backends.sqlite3  db.sqlite3,
    log level: INFO}
  all set: {SECRET_KEY: a key for tests a key for tests a key for tests a key for tests, SECURE_SSL_REDIRECT: true, SESSION_COOKIE_SECURE: true,
    ALLOWED_HOSTS: '[''shop.example.com'', ''localhost'', ''127.0.0.1'', ''[::1]'']', database: django.db.backends.postgresql
      db shop, log level: DEBUG}
url_names:
  admin:operator_app_auditentry_changelist: [/admin/operator_app/auditentry/]
  admin:operator_app_controller: [/admin/operator_app/overview/%(controller)s/]
  admin:operator_app_entry: [/admin/operator_app/source/%(controller)s/%(source)s/entry/]
  admin:operator_app_object: [/admin/operator_app/object/%(controller)s/%(namespace)s/%(name)s/]
  admin:operator_app_object_changelist: [/admin/operator_app/object/]
  admin:operator_app_overview_changelist: [/admin/operator_app/overview/]
  admin:operator_app_source: [/admin/operator_app/source/%(controller)s/%(source)s/]
  admin:operator_app_source_changelist: [/admin/operator_app/source/]
  operator_app:audit: [/api/v1/audit/]
  operator_app:cache: [/api/v1/controllers/%(controller)s/sources/%(source)s/cache/]
  operator_app:cacheentry: [/api/v1/controllers/%(controller)s/sources/%(source)s/cache/entry/]
  operator_app:controller: [/api/v1/controllers/%(controller)s/]
  operator_app:controllers: [/api/v1/controllers/]
  operator_app:docs: [/api/v1/docs/]
  operator_app:healthz: [/healthz]
  operator_app:inbound: [/api/v1/inbound/%(name)s/]
  operator_app:metrics: [/metrics]
  operator_app:object: [/api/v1/controllers/%(controller)s/objects/%(namespace)s/%(name)s/]
  operator_app:objects: [/api/v1/controllers/%(controller)s/objects/]
  operator_app:pause: [/api/v1/controllers/%(controller)s/objects/%(namespace)s/%(name)s/pause/]
  operator_app:pauses: [/api/v1/controllers/%(controller)s/pauses/]
  operator_app:readyz: [/readyz]
  operator_app:reconcile: [/api/v1/controllers/%(controller)s/objects/%(namespace)s/%(name)s/reconcile/]
  operator_app:relist: [/api/v1/controllers/%(controller)s/sources/%(source)s/relist/]
  operator_app:resume: [/api/v1/controllers/%(controller)s/objects/%(namespace)s/%(name)s/resume/]
  operator_app:schema: [/api/v1/schema/]
  operator_app:source: [/api/v1/controllers/%(controller)s/sources/%(source)s/]
  operator_app:sources: [/api/v1/controllers/%(controller)s/sources/]
  operator_app:status: [/api/v1/status/]
permissions:
  operator-app viewer: {change_rate_limit: false, pause_object: false, push_inbound: false, reconcile_object: false, relist_source: false,
    switch_source: false, view_operator: true}
  operator-app operator: {change_rate_limit: true, pause_object: true, push_inbound: false, reconcile_object: true, relist_source: true,
    switch_source: true, view_operator: true}
  operator-app pusher: {change_rate_limit: false, pause_object: false, push_inbound: true, reconcile_object: false, relist_source: false,
    switch_source: false, view_operator: false}
