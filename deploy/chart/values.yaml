image:
  repository: django-kube-operator
  # Empty means the chart's appVersion. Give each build its own tag, or its digest: the revision follows it.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# A Secret that you create first, with SECRET_KEY, DATABASE_URL, REDIS_URL and any variables of your own.
# Empty means the release's name.
secretName: ""

operator:
  modules: []
  # Empty means all of them.
  namespaces: []
  # Of the keys in Redis. Empty means NAMESPACE.RELEASE.
  prefix: ""
  apiQps: 100
  logFormat: json

# Further variables for every container, written as in a Pod.
env: []

# The output of `python manage.py rbac --format values`.
rbac:
  rules: []
  clusterRules: []
serviceAccountAnnotations: {}

# An empty `command` means the usual one, for a project whose package is named `config`.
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
  # Longer than your controllers' longest `timeout`, so that runs finish.
  gracePeriodSeconds: 150
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}

web:
  replicas: 1
  command: []
  # The names that your Ingress or gateway serves it under.
  hosts: []
  # Redirects to HTTPS, going by X-Forwarded-Proto. Turn it off to use `kubectl port-forward`.
  https: true
  gracePeriodSeconds: 30
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}

migrate:
  enabled: true
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}

disruptionBudget:
  enabled: true
  maxUnavailable: 1

# Of the workers, by the depth of the queue. It needs an external metrics adapter.
autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 10
  queuedPerWorker: 50

# For the Prometheus operator.
monitoring:
  enabled: false
  labels: {}
  interval: 30s
  # Holds, under the key `token`, the REST token of an account that may read /metrics. Empty means RELEASE-metrics.
  tokenSecretName: ""
  alerts: true

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
volumes: []
volumeMounts: []
