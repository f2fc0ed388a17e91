"""From a stored dataset and a request to samples, an outcome and prepared values."""
