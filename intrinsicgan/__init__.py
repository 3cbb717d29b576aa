"""Albedo and shading for photos of any size."""

from typing import TYPE_CHECKING

from unshade.lazy import lazy_names

if TYPE_CHECKING:
    from intrinsicgan.model import IntrinsicGAN
    from intrinsicgan.result import Decomposition

__all__ = ["Decomposition", "IntrinsicGAN"]
__getattr__ = lazy_names(__name__, IntrinsicGAN="model", Decomposition="result")
