apiVersion: v1
kind: ConfigMap
metadata:
  name: bowl
---
apiVersion: fruit.example.com/v1
kind: Fruit
metadata:
  name: apple
spec:
  bowl: bowl
---
apiVersion: fruit.example.com/v1
kind: Fruit
metadata:
  name: pear
spec:
  bowl: bowl
