apiVersion: v2
name: django-kube-operator
description: Informers, workers and console of an operator built with django-kube-operator
type: application
version: 0.1.0
appVersion: 0.1.0
