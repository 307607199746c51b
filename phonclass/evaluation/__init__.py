"""Scores against a corpus's labels, and cross-validation."""
