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

{{- /* The role's name includes the namespace, because two namespaces may have Helm releases with the same name. */}}
{{- $name := printf "%s:%s" .Release.Namespace .Release.Name }}
{{- include "operator.roles" (list . "operator" $name .Values.rbac.rules .Values.rbac.clusterRules) }}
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
