"""How a cohort was built: which samples belong together, and what else goes with the outcome."""
