"""What `shadowgan` and `intrinsicgan` share. Its public names are the errors."""

from unshade.errors import DataError, ModelError, PhotoError, TrainingError, UnshadeError

__all__ = ["DataError", "ModelError", "PhotoError", "TrainingError", "UnshadeError"]
