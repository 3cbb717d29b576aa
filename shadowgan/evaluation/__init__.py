"""Scoring shadow removal."""
