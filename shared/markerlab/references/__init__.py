"""A workspace's reference tables, and the resolving of marker names through them."""
