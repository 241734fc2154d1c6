apiVersion: v1
kind: Service
metadata: {{- include "operator.metadata" (list . "web") | nindent 2 }}
spec:
  selector: {{- include "operator.selector" (list . "web") | nindent 4 }}
  ports:
    - {name: http, port: 8000, targetPort: http}
