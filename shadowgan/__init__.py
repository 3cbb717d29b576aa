"""Shadow removal for photos of any size, with no mask."""

from typing import TYPE_CHECKING

from unshade.lazy import lazy_names

if TYPE_CHECKING:
    from shadowgan.model import ShadowGAN
    from shadowgan.result import Removal

__all__ = ["Removal", "ShadowGAN"]
__getattr__ = lazy_names(__name__, ShadowGAN="model", Removal="result")
