{{- if .Values.monitoring.enabled }}
{{- $metadata := include "operator.metadata" (list . "web") | fromYaml }}
{{- $_ := mergeOverwrite $metadata.labels .Values.monitoring.labels }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "operator.selector" (list . "web") | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.monitoring.interval | quote }}
      authorization:
        credentials:
          name: {{ .Values.monitoring.tokenSecretName | default (printf "%s-metrics" (include "operator.name" .)) | quote }}
          key: token
{{- if .Values.monitoring.alerts }}
{{- $ours := printf "namespace=%q, service=%q" .Release.Namespace $metadata.name }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- toYaml $metadata | nindent 2 }}
spec: {{- .Files.Get "alerts.yaml" | replace "$release" $ours | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- end }}
