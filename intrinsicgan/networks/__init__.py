"""The generators of both presets, and the discriminators."""
