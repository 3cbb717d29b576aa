"""Metrics and reports that both tasks use."""
