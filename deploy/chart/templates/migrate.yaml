{{- if .Values.migrate.enabled }}
{{- $this := list . "migrate" }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "operator.metadata" $this | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template:
    metadata:
      labels: {{- include "operator.selector" $this | nindent 8 }}
    spec:
      {{- include "operator.podSpec" $this | nindent 6 }}
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - {{- include "operator.container" $this | nindent 10 }}
          command: [python, manage.py, migrate, --no-input]
{{- end }}
