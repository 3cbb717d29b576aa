"""HEIC at 8, 10 or 12 bits: the primary picture, which libheif crops and turns upright."""

import numpy as np
import pillow_heif

from unshade.photo.decoders.base import Decoded, check_size, to_full_range, unpremultiply
from unshade.photo.decoders.boxes import code_points, primary_properties


def decode(data: bytes) -> Decoded:
    file = pillow_heif.open_heif(data, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    check_size(*file.size)
    bits = int(file.mode.partition(";")[2] or 8)
    array = to_full_range(np.asarray(file)[:, : file.size[0]], bits)
    info = file.info | code_points(primary_properties(data))
    pillow_heif.set_orientation(info)
    return Decoded(unpremultiply(array) if file.premultiplied_alpha else array, info, lossy=True)
