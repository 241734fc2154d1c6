"""Uses the rows of a Django model as a source: editing a Tenant in the admin updates its Workspaces."""
