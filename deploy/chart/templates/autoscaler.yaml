{{- if .Values.autoscaling.enabled }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "operator.metadata" (list . "worker") | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "operator.name" . }}-worker}
  minReplicas: {{ .Values.autoscaling.minReplicas }}
  maxReplicas: {{ .Values.autoscaling.maxReplicas }}
  metrics:
    - type: External
      external:
        metric:
          # Not workqueue_depth, which also counts objects that wait for a source to sync. More workers would not help them.
          name: operator_queue_runnable
          selector:
            matchLabels: {service: {{ include "operator.name" . }}-web}
        target: {type: AverageValue, averageValue: {{ .Values.autoscaling.queuedPerWorker | int | quote }}}
{{- end }}
