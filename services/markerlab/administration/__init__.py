"""Jobs of every kind, workspaces, keys, the audit trail and webhooks. `studies` serves them."""
