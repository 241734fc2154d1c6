apiVersion: sample.javaoperatorsdk/v1
kind: WebPage
metadata:
  name: hello
spec:
  html: |
    <!doctype html>
    <title>Hello</title>
    <h1>Served by an operator</h1>
