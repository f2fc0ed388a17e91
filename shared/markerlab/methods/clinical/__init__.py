"""Added value and decisions: the statistics that a clinical paper reports."""
