"""A package for each paper and for each extension."""
