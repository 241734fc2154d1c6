.*
**/__pycache__
**/*kubeconfig*
tests
