{{/* Takes a list: the root context, an account's suffix, the roles' name, namespaced rules and cluster-wide rules. */}}
{{- define "operator.roles" }}
{{- $ := first . }}
{{- $account := index . 1 }}
{{- $name := index . 2 }}
{{- $namespaced := index . 3 }}
{{- $clusterWide := index . 4 }}
{{- /* Rules by namespace, where "" stands for the whole cluster. */}}
{{- $scopes := dict "" (concat $namespaced $clusterWide) }}
{{- range $.Values.operator.namespaces }}
{{- $_ := set $scopes "" $clusterWide }}
{{- $_ := set $scopes . $namespaced }}
{{- end }}
{{- range $namespace, $rules := $scopes }}
{{- if $rules }}{{ include "operator.role" (list $ $account $name $namespace $rules) }}{{ end }}
{{- end }}
{{- end }}

{{/* One role and its binding. Takes the root context, an account's suffix, a name, a namespace or "", and rules. */}}
{{- define "operator.role" }}
{{- $ := first . }}
{{- $account := index . 1 }}
{{- $name := index . 2 }}
{{- $namespace := index . 3 }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" $name "labels" (include "operator.selector" (list $ $account) | fromYaml) }}
{{- if $namespace }}{{ $_ := set $metadata "namespace" $namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- toYaml (last .) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "operator.name" $ }}-{{ $account }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
