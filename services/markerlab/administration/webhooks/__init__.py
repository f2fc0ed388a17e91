"""Standard Webhooks: signed calls to a client's own server when a job ends."""
