"""The generators of both presets, and the discriminator."""
