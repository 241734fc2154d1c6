apiVersion: v2
name: django-kube-operator
description: The informers, workers and web admin of an operator built with django-kube-operator
type: application
version: 0.1.0
appVersion: 0.1.0
