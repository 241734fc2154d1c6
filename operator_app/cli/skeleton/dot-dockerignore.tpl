**/*kubeconfig*
!**/*kubeconfig*.py
**/__pycache__
.*
tests
venv
