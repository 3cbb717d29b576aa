"""Shadow removal for photos of any size, with no mask."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from shadowgan.model import ShadowGAN
    from shadowgan.result import Removal

__all__ = ["Removal", "ShadowGAN"]
# Torch is imported only when a name is used, so that `--help` is instant.
__getattr__, __dir__, _ = lazy_loader.attach(
    __name__, submod_attrs={"model": ["ShadowGAN"], "result": ["Removal"]}
)
