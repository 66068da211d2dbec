"""Readers of each file format, column detection and CSV output."""
