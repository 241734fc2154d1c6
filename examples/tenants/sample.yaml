apiVersion: tenants.example.com/v1
kind: Workspace
metadata:
  name: acme
spec:
  tenant: acme
