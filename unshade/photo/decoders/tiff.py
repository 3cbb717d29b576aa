"""TIFF at any depth: grey, palette, RGB or CMYK, with or without alpha."""

import io
from typing import Any

import numpy as np
from PIL import Image
from PIL.ExifTags import Base
from PIL.TiffImagePlugin import TiffImageFile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile

from unshade.errors import PhotoError
from unshade.photo.decoders import base
from unshade.photo.decoders.pillow import from_image
from unshade.photo.pixels import Pixels, white

COLOUR_CHANNELS: dict[int, int] = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
MOST_CHANNELS = 8
BINARY_TAGS = {Base.InterColorProfile: "icc_profile", Base.XMLPacket: "xmp", Base.IPTCNAA: "iptc"}
UNITS_PER_INCH = {2: 1, 3: 2.54}


def decode(data: bytes) -> base.Decoded:
    with TiffFile(io.BytesIO(data)) as file:
        page = _main_page(file)
        base.check_size(page.imagewidth, page.imagelength)
        base.check_single(page.imagedepth)
        if page.samplesperpixel > MOST_CHANNELS:
            raise PhotoError(f"it has {page.samplesperpixel} channels; save it as RGB")
        if max(np.add(page.dataoffsets, page.databytecounts)) > len(data):
            raise EOFError
        jpeg, photometric = page.compression == COMPRESSION.JPEG, page.photometric
        if jpeg and photometric == PHOTOMETRIC.YCBCR:
            photometric = PHOTOMETRIC.RGB  # The JPEG decoder converts it.
        if photometric not in COLOUR_CHANNELS:  # Lab and YCbCr, which Pillow converts.
            image = TiffImageFile(io.BytesIO(data))
            image.seek(page.index)
            return from_image(image)
        exif = Image.Exif()
        exif.bigtiff, exif.endian = file.is_bigtiff, file.byteorder
        exif.load_from_fp(io.BytesIO(data), page.offset)
        array, cmyk = _pixels(page, photometric), photometric == PHOTOMETRIC.SEPARATED
        return base.Decoded(array, _info(page, data), exif, cmyk=cmyk, lossy=jpeg)


def _main_page(file: TiffFile) -> Any:
    """The one page that is no thumbnail, pyramid level or mask."""
    first = file.pages.first
    if Base.DNGVersion in first.tags or (first.is_reduced and first.subifds):
        raise PhotoError(base.RAW_ADVICE)
    pages = [page.aspage() for page in file.pages]
    pages = [page for page in pages if not (page.is_reduced or page.is_mask)] or [first]
    base.check_single(len(pages))
    return pages[0]


def _pixels(page: Any, photometric: int) -> Pixels:
    """H x W x C colours at their type's full range, then alpha if there is one."""
    planes, _, height, width, samples = page.shaped
    array = page.asarray().reshape(planes, height, width, samples)
    array = array[0] if planes == 1 else np.moveaxis(array[..., 0], 0, 2)
    count = COLOUR_CHANNELS[photometric]
    kinds = page.extrasamples or [EXTRASAMPLE.UNASSALPHA] * (array.shape[2] - count)
    alphas = [index for index, kind in enumerate(kinds) if kind != EXTRASAMPLE.UNSPECIFIED][:1]
    if array.shape[2] > count + len(alphas):
        array = array[..., [*range(count), *(count + index for index in alphas)]]
    if photometric == PHOTOMETRIC.PALETTE:
        # Some writers fill the 16-bit palette with 8-bit levels.
        palette = (page.colormap >> (8 if page.colormap.max() > 255 else 0)).astype(np.uint8).T
        return np.dstack([palette[array[..., 0].astype(int)], array[..., 1:].astype(np.uint8)])
    if array.dtype.kind in "bu" and array.itemsize <= 2:
        array = base.to_full_range(array, page.bitspersample)
    elif array.dtype.kind != "f":
        array = base.narrow_integers(array)
    if alphas and kinds[alphas[0]] == EXTRASAMPLE.ASSOCALPHA:
        array = base.unpremultiply(array)
    if photometric == PHOTOMETRIC.MINISWHITE:
        array[..., 0] = white(array.dtype) - array[..., 0]
    return array


def _info(page: Any, data: bytes) -> dict[str, Any]:
    info: dict[str, Any] = {
        key: data[tag.valueoffset : tag.valueoffset + tag.valuebytecount]
        for code, key in BINARY_TAGS.items()
        if (tag := page.tags.get(code))
    }
    if per_inch := UNITS_PER_INCH.get(page.resolutionunit):
        info["dpi"] = tuple(dots * per_inch for dots in page.resolution)
    return info
