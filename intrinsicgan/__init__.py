"""Albedo and shading for photos of any size."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from intrinsicgan.model import IntrinsicGAN
    from intrinsicgan.result import Decomposition

__all__ = ["Decomposition", "IntrinsicGAN"]
# Torch is imported only when a name is used, so that `--help` is instant.
__getattr__, __dir__, _ = lazy_loader.attach(
    __name__, submod_attrs={"model": ["IntrinsicGAN"], "result": ["Decomposition"]}
)
