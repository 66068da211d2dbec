"""Benchmarks of run time and memory against baselines, and of scaling with the number of reviews."""
