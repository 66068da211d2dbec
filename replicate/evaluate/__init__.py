"""Metrics, model comparisons, confidence intervals, topic metrics and the report's tables."""
