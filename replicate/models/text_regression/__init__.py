"""Text regression models: JBNMF, ConstrainedJBNMF, word-level baselines and their response distributions."""
