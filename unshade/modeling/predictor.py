"""What the code round a network needs from it. This module imports no runtime."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import cv2
import numpy as np

from unshade.errors import ModelError
from unshade.photo.pixels import Photo, Pixels
from unshade.photo.resize import shrink_pixels

BLACK = 0.05
"""Added before taking logarithms, so that noise in the darkest pixels does not dominate."""
LARGEST_SIZE = 4096
FILES = CONFIG, WEIGHTS, CARD = "config.json", "model.safetensors", "README.md"


@dataclass(frozen=True)
class WorkingSize:
    """The size of the copy that a network sees: the photo's, in whole steps, within two bounds."""

    smallest: int
    largest: int
    step: int = 1
    padding: int = 0
    """Added to a side before it is rounded down to a step."""

    def __call__(self, height: int, width: int) -> tuple[int, int]:
        fewest, most = self.smallest // self.step, self.largest // self.step
        rows, columns = (
            self.step * min(max((side + self.padding) // self.step, fewest), most)
            for side in (height, width)
        )
        return rows, columns


def checked_size(size: int, least: int = 1, multiple: int = 1) -> int:
    """A config's `size`, if a network can work at it."""
    if type(size) is not int or not least <= size <= LARGEST_SIZE or size % multiple:
        kind = f"a multiple of {multiple}" if multiple > 1 else "a whole number"
        raise ModelError(f"its size must be {kind} from {least} to {LARGEST_SIZE}, not {size!r}")
    return size


class Predictor(ABC):
    """A network that looks at small copies of photos, under PyTorch or onnxruntime."""

    working_size: WorkingSize

    @abstractmethod
    def run_network(self, stage: str, *images: Pixels) -> list[Pixels]:
        """Run the network's method `stage`. Inputs and outputs are H x W x C float32."""

    def small_copy(self, photo: Photo) -> Pixels:
        """The photo as float32 at the working size, with one channel if it is grey."""
        small = shrink_pixels(visible_pixels(photo), self.working_size(*photo.pixels.shape[:2]))
        grey = all((x == x[..., :1]).all() for x in (small[::16, ::16], small))
        return np.ascontiguousarray(small[..., :1]) if grey else small


def visible_pixels(photo: Photo) -> Pixels:
    """The pixels, with the mean visible colour in place of whatever is hidden under alpha 0."""
    if photo.alpha is None or photo.alpha.all():
        return photo.pixels
    visible = photo.alpha > 0
    mean = cv2.mean(photo.pixels, visible.view(np.uint8))[: photo.pixels.shape[2]]
    return np.where(visible, photo.pixels, np.array(mean).astype(photo.pixels.dtype))
