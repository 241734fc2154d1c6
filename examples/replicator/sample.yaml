apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    replicator.example.com/receives: storefronts
---
apiVersion: v1
kind: Secret
metadata:
  name: payment-gateway
  labels:
    replicator.example.com/to: storefronts
stringData:
  token: not-a-real-token
