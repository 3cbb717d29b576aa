"""An edited photo, in the forms that people want it in."""

import os
from functools import cached_property
from pathlib import Path

from PIL import Image

from unshade.photo.encoders.pdf import write_pdf
from unshade.photo.pixels import Photo, Pixels
from unshade.photo.preview import notebook_png
from unshade.photo.write import write_photo


class EditedPhoto:
    def __init__(self, photo: Photo) -> None:
        self.photo = photo

    @property
    def array(self) -> Pixels:
        """The pixels, with the input's bit depth and channels."""
        return self.photo.array

    @cached_property
    def image(self) -> Image.Image:
        """An 8-bit PIL image."""
        return self.photo.image

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the format that the name asks for, with the colour profile and camera data."""
        if Path(path).suffix.lower() == ".pdf":
            return write_pdf([self.photo], Path(path))
        return write_photo(self.photo, path)

    def _repr_png_(self) -> bytes:
        return notebook_png(self.photo)
