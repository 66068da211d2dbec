"""Compilation, threads, progress bars, file writes and errors, for every layer."""
