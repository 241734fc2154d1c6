{{- /* The web pods listen on loopback too, because `kubectl port-forward` connects there. */}}
{{- $commands := dict
  "informer" (list "python" "manage.py" "runinformers")
  "worker" (list "celery" "-A" "config" "--quiet" "worker" "--without-mingle" "--without-gossip" (print "--pool=" .Values.worker.pool) (print "--concurrency=" .Values.worker.concurrency))
  "web" (list "gunicorn" "config.wsgi" "--bind=[$(POD_IP)]:8000" "--bind=127.0.0.1:8000" "--threads=8" "--no-control-socket")
}}
{{- if (.Values.webhooks).enabled }}{{ $_ := set $commands "webhooks" (list "python" "manage.py" "runwebhooks") }}{{ end }}
{{- range $component, $command := $commands }}
{{- $own := get $.Values $component }}
{{- $this := list $ $component }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "operator.metadata" $this | nindent 2 }}
spec:
  {{- if not (and (eq $component "worker") $.Values.autoscaling.enabled) }}
  replicas: {{ $own.replicas }}
  {{- end }}
  {{- with $.Values.progressDeadlineSeconds }}
  progressDeadlineSeconds: {{ . }}
  {{- end }}
  # A new pod is not ready until its revision has been rolled out, so this keeps every old pod until then.
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 100%}
  selector:
    matchLabels: {{- include "operator.selector" $this | nindent 6 }}
  template:
    metadata:
      labels: {{- include "operator.selector" $this | nindent 8 }}
      {{- with $.Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "operator.podSpec" $this | nindent 6 }}
      serviceAccountName: {{ include "operator.name" $ }}-{{ has $component (list "web" "webhooks") | ternary $component "operator" }}
      automountServiceAccountToken: {{ ne $component "web" }}
      terminationGracePeriodSeconds: {{ $own.gracePeriodSeconds }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "operator.selector" $this | nindent 14 }}
      containers:
        - {{- include "operator.container" $this | nindent 10 }}
          command: {{ $own.command | default $command | toJson }}
          ports:
            - {name: http, containerPort: 8000}
            {{- if eq $component "webhooks" }}
            - {name: https, containerPort: {{ $own.port }}}
          # The API server goes on calling a pod for a moment after that has been told to stop.
          lifecycle:
            preStop:
              exec: {command: [python, -c, "import time; time.sleep(5)"]}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 8
{{- if $.Values.disruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "operator.metadata" $this | nindent 2 }}
spec:
  maxUnavailable: {{ $.Values.disruptionBudget.maxUnavailable }}
  # While Redis is down no informer or worker is ready, and that must not block a node from draining.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "operator.selector" $this | nindent 6 }}
{{- end }}
{{- end }}
