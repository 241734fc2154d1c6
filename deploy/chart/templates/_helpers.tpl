{{/* Truncated to leave room for a component's name as a suffix. */}}
{{- define "operator.name" -}}
{{ .Release.Name | replace "." "-" | trunc 53 | trimSuffix "-" }}
{{- end }}

{{- define "operator.secret" -}}
{{ .Values.secretName | default (include "operator.name" .) }}
{{- end }}

{{- define "operator.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{/* A hash of the values that can change what a run does. Replicas and resources cannot, so they are left out. */}}
{{- define "operator.revision" -}}
{{ list (include "operator.image" .) (include "operator.secret" .) .Values.operator .Values.env | toJson | sha256sum | trunc 12 }}
{{- end }}

{{/* Two namespaces may have Helm releases with the same name, and the webhook configurations are cluster-wide. */}}
{{- define "operator.webhookName" -}}
{{ include "operator.name" . }}-webhooks.{{ .Release.Namespace }}
{{- end }}

{{/* The remaining helpers take a list: the root context, and a component's name. */}}
{{- define "operator.selector" -}}
app.kubernetes.io/name: {{ (first .).Chart.Name }}
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "operator.metadata" -}}
name: {{ include "operator.name" (first .) }}-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "operator.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "operator.podSpec" -}}
{{- $ := first . -}}
enableServiceLinks: false
securityContext: {{- toYaml $.Values.podSecurityContext | nindent 2 }}
{{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
{{- with get $.Values $field }}
{{ $field }}: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- $volumes := prepend $.Values.volumes (dict "name" "tmp" "emptyDir" dict) }}
{{- with and (eq (last .) "webhooks") ($.Values.webhooks).certificateSecretName }}
{{- $volumes = append $volumes (dict "name" "webhook-certificate" "secret" (dict "secretName" .)) }}
{{- end }}
volumes: {{- toYaml $volumes | nindent 2 }}
{{- end }}

{{- define "operator.container" -}}
{{- $ := first . -}}
{{- $component := last . -}}
{{- $service := printf "%s-web.%s" (include "operator.name" $) $.Release.Namespace -}}
name: {{ $component }}
image: {{ include "operator.image" $ | quote }}
imagePullPolicy: {{ $.Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
resources: {{- toYaml (get $.Values $component).resources | nindent 2 }}
{{- $mounts := prepend $.Values.volumeMounts (dict "name" "tmp" "mountPath" "/tmp") }}
{{- $certificate := and (eq $component "webhooks") ($.Values.webhooks).certificateSecretName }}
{{- if $certificate }}
{{- $mounts = append $mounts (dict "name" "webhook-certificate" "mountPath" "/certificate" "readOnly" true) }}
{{- end }}
volumeMounts: {{- toYaml $mounts | nindent 2 }}
envFrom:
  - secretRef: {name: {{ include "operator.secret" $ | quote }}}
env:
  - {name: OPERATOR_PRODUCTION, value: "true"}
  - {name: OPERATOR_REVISION, value: {{ include "operator.revision" $ | quote }}}
  {{- with $.Values.operator }}
  - {name: OPERATOR_PREFIX, value: {{ .prefix | default (printf "%s.%s" $.Release.Namespace $.Release.Name | trunc 100) | quote }}}
  - {name: OPERATOR_MODULES, value: {{ join "," .modules | quote }}}
  - {name: OPERATOR_NAMESPACES, value: {{ join "," .namespaces | quote }}}
  - {name: OPERATOR_API_QPS, value: {{ .apiQps | quote | default (quote "") }}}
  - {name: OPERATOR_LOG_FORMAT, value: {{ .logFormat | quote }}}
  {{- end }}
  {{- /* Servers listen on the pod's address: 0.0.0.0 would miss IPv6, and [::] fails if the kernel has no IPv6. */}}
  {{- if eq $component "web" }}
  - {name: OPERATOR_HTTPS, value: {{ $.Values.web.https | quote }}}
  # The kubelet and Prometheus reach the pod by its IP address, so that must be an allowed host.
  - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
  - name: ALLOWED_HOSTS
    value: {{ concat $.Values.web.hosts (list "$(POD_IP)" (printf "%s-web" (include "operator.name" $)) $service (printf "%s.svc" $service) (printf "%s.svc.cluster.local" $service)) | join "," | quote }}
  {{- else if ne $component "migrate" }}
  # Not POD_IP, which `env` may already define for these pods.
  - {name: PROBE_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
  - {name: OPERATOR_PROBE_ADDRESS, value: "[$(PROBE_IP)]:8000"}
  {{- end }}
  {{- if eq $component "webhooks" }}
  - {name: OPERATOR_WEBHOOK_ADDRESS, value: "[$(PROBE_IP)]:{{ $.Values.webhooks.port }}"}
  - {name: OPERATOR_WEBHOOK_SERVICE, value: "{{ $.Release.Namespace }}/{{ include "operator.name" $ }}-webhooks"}
  - {name: OPERATOR_WEBHOOK_NAME, value: {{ include "operator.webhookName" $ | quote }}}
  - {name: OPERATOR_WEBHOOK_CERT_DIR, value: {{ empty $certificate | ternary "" "/certificate" | quote }}}
  {{- end }}
  {{- range $.Values.env }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
