"""Scoring intrinsic decomposition."""
