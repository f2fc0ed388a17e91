"""Added value and decisions, as results and tables, for held-out and external patients."""
