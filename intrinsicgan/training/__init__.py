"""Data, losses and recipes for the intrinsic decomposer."""
