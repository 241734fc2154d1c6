image:
  repository: django-kube-operator
  # Empty means the chart's appVersion. Give each build its own tag, or set its digest,
  # because OPERATOR_REVISION is derived from the image reference.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# A Secret that you create before installing, with SECRET_KEY, DATABASE_URL, REDIS_URL and any variables of your own.
# Empty means the name of the Helm release.
secretName: ""

operator:
  # Modules to import in addition to each installed app's operators.py.
  modules: []
  # The namespaces to watch. Empty means all namespaces.
  namespaces: []
  # The prefix of the keys in Redis. Empty means NAMESPACE.RELEASE.
  prefix: ""
  # The most requests a second that all workers together send to the API server.
  # Null means as many as it answers promptly, and 0 means no limit at all.
  apiQps: null
  logFormat: json

# More environment variables for every container, in the format of a container's `env`.
env: []

# The output of `python manage.py rbac --format values`.
rbac:
  rules: []
  clusterRules: []
  # For a controller that selects namespaces by label: a ClusterRole to bind in each of those.
  namespaceRules: []
# For the account of the informers and workers.
serviceAccountAnnotations: {}

# For informer, worker, web and webhooks, an empty `command` means the default, which expects a project package named `config`.
informer:
  replicas: 2
  command: []
  gracePeriodSeconds: 30
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}

worker:
  replicas: 2
  command: []
  pool: threads
  concurrency: 8
  # Keep this longer than your controllers' longest `timeout`, so that runs can finish when a worker stops.
  gracePeriodSeconds: 150
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}

web:
  replicas: 1
  command: []
  # The host names under which your Ingress or gateway serves the web pods.
  hosts: []
  # Redirects to HTTPS unless X-Forwarded-Proto is https. Turn it off to use `kubectl port-forward`.
  https: true
  serviceAccountAnnotations: {}
  gracePeriodSeconds: 30
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}

# `python manage.py rbac --format values` sets `enabled` and the rules, if the code has an Admission or a Version.
webhooks:
  enabled: false
  rules: []
  clusterRules: []
  replicas: 2
  command: []
  # Of the pods, and of their Service.
  port: 9443
  # A Secret with tls.crt, tls.key and ca.crt for RELEASE-webhooks.NAMESPACE.svc. Empty means that they make their own.
  certificateSecretName: ""
  serviceAccountAnnotations: {}
  gracePeriodSeconds: 45
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}

migrate:
  enabled: true
  # These are added to the podAnnotations below, and override them.
  podAnnotations: {}
  # An account that exists before the release does. Empty means RELEASE-migrate, which lasts as long as the Job.
  serviceAccountName: ""
  # For RELEASE-migrate.
  serviceAccountAnnotations: {}
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}

# Kubernetes calls an upgrade failed after this long. Keep it longer than Helm's --timeout.
progressDeadlineSeconds: 600

disruptionBudget:
  enabled: true
  maxUnavailable: 1

# Scales the workers by the number of queued objects. This needs an external metrics adapter.
autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 10
  queuedPerWorker: 50

# Adds a ServiceMonitor and alert rules, for the Prometheus operator.
monitoring:
  enabled: false
  labels: {}
  interval: 30s
  # A Secret whose key `token` holds the REST token of an account that may read /metrics.
  # Empty means RELEASE-metrics.
  tokenSecretName: ""
  alerts: true
  # Adds dashboard.json as a ConfigMap with the label grafana_dashboard, which Grafana's sidecar looks for.
  dashboard: false

# It names no user, because OpenShift assigns one. Elsewhere the image's USER applies, which has to be a number.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
# For every pod, the migration's included.
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
volumes: []
volumeMounts: []
