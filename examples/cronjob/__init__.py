"""The CronJob operator of the kubebuilder book."""
