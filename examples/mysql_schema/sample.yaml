apiVersion: mysql.sample.javaoperatorsdk/v1
kind: MySQLSchema
metadata:
  name: orders
spec:
  encoding: utf8mb4
