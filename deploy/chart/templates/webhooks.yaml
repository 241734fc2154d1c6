{{- if (.Values.webhooks).enabled }}
{{- $this := list . "webhooks" }}
{{- $name := include "operator.webhookName" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "operator.metadata" $this | nindent 2 }}
  annotations: {{- toYaml .Values.webhooks.serviceAccountAnnotations | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "operator.metadata" $this | nindent 2 }}
spec:
  selector: {{- include "operator.selector" $this | nindent 4 }}
  ports:
    - {name: https, port: {{ .Values.webhooks.port }}, targetPort: https}

{{- /* The pods fill these in. They are made here so that uninstalling deletes them. */}}
{{- range $kind, $apiVersion := dict
  "MutatingWebhookConfiguration" "admissionregistration.k8s.io/v1"
  "ValidatingWebhookConfiguration" "admissionregistration.k8s.io/v1"
  "Lease" "coordination.k8s.io/v1"
  "Secret" "v1"
}}
---
apiVersion: {{ $apiVersion }}
kind: {{ $kind }}
metadata:
  name: {{ quote $name }}
  {{- if not (hasSuffix "Configuration" $kind) }}
  namespace: {{ quote $.Release.Namespace }}
  {{- end }}
  labels: {{- include "operator.selector" $this | nindent 4 }}
{{- end }}

{{- /* With no right to create a configuration, a pod that is stopping cannot bring one back. */}}
{{- $plurals := list "mutatingwebhookconfigurations" "validatingwebhookconfigurations" }}
{{- $registering := dict "apiGroups" (list "admissionregistration.k8s.io") "resources" $plurals "resourceNames" (list $name) "verbs" (list "get" "patch") }}
{{- $role := printf "%s:%s:webhooks" .Release.Namespace .Release.Name }}
{{- include "operator.roles" (list . "webhooks" $role .Values.webhooks.rules (append .Values.webhooks.clusterRules $registering)) }}
{{- $own := dict "resourceNames" (list $name) "verbs" (list "get" "create" "patch") }}
{{- $secret := merge (dict "apiGroups" (list "") "resources" (list "secrets")) $own }}
{{- $lease := merge (dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases")) $own }}
{{- include "operator.role" (list . "webhooks" (print $role ":own") .Release.Namespace (list $secret $lease)) }}
{{- end }}
