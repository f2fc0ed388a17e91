"""Models with names, versions and states, and the record of their answers."""
