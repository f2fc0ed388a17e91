"""Ranked enrichments: the terms at either end of the ranking of all features."""
