"""Data, losses and recipes for the shadow remover."""
