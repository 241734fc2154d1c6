"""Rows of a Django model drive the cluster: edit a Tenant in the admin, and its Workspaces follow."""
