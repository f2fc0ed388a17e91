"""From measured values to complete, scaled features, as a list of fitted steps."""
