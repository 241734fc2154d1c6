apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "operator.metadata" (list . "operator") | nindent 2 }}
  annotations: {{- toYaml .Values.serviceAccountAnnotations | nindent 4 }}
---
# This account has no role, because the web pods use only Redis and SQL.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "operator.metadata" (list . "web") | nindent 2 }}
  {{- with .Values.web.serviceAccountAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
automountServiceAccountToken: false

{{- /* Rules by namespace, where "" stands for the whole cluster. */}}
{{- $scopes := dict "" (concat .Values.rbac.rules .Values.rbac.clusterRules) }}
{{- range .Values.operator.namespaces }}
{{- $_ := set $scopes "" $.Values.rbac.clusterRules }}
{{- $_ := set $scopes . $.Values.rbac.rules }}
{{- end }}
{{- /* The role's name includes the namespace, because two namespaces may have Helm releases with the same name. */}}
{{- $name := printf "%s:%s" .Release.Namespace .Release.Name }}
{{- range $namespace, $rules := $scopes }}
{{- if $rules }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" $name "labels" (include "operator.selector" (list $ "operator") | fromYaml) }}
{{- if $namespace }}{{ $_ := set $metadata "namespace" $namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "operator.name" $ }}-operator, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
{{- end }}
{{- with .Values.rbac.namespaceRules }}
---
# It has no binding here. Whoever labels a namespace for the operator binds it there.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ printf "%s:namespace" $name | quote }}
  labels: {{- include "operator.selector" (list $ "operator") | nindent 4 }}
rules: {{- toYaml . | nindent 2 }}
{{- end }}
