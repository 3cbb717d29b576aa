"""Turns every way of tagging colour into one: an ICC profile, or None for sRGB.

Linear and HDR values are also given sRGB's curve, because the networks' fields and all 8-bit
formats need one. Their primaries stay.
"""

import math
import struct
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import cv2
import imagecodecs
import numpy as np

from unshade.photo.color import encode, foreign_profile, open_profile, profile_space, to_linear
from unshade.photo.pixels import Pixels, as_type, white

Chromaticities = tuple[float, ...]
"""x and y of white, red, green and blue."""
ToLight = Callable[[Pixels], Pixels]
"""From H x W x C stored values to linear float32, in which diffuse white is 1."""

D50, D65, ILLUMINANT_C = (0.3457, 0.3585), (0.3127, 0.329), (0.31, 0.316)
SRGB: Chromaticities = (*D65, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
ADOBE_RGB = (*D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
ADOBE_GAMMA = 563 / 256

# The code points of ITU-T H.273.
PRIMARIES: dict[int, Chromaticities] = {
    4: (*ILLUMINANT_C, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08),  # BT.470 M
    5: (*D65, 0.64, 0.33, 0.29, 0.6, 0.15, 0.06),  # BT.601, PAL
    6: (*D65, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07),  # BT.601, NTSC
    7: (*D65, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07),  # SMPTE 240M
    8: (*ILLUMINANT_C, 0.681, 0.319, 0.243, 0.692, 0.145, 0.049),  # Film
    9: (*D65, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046),  # BT.2020
    11: (0.314, 0.351, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),  # DCI-P3
    12: (*D65, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),  # Display P3
    22: (*D65, 0.63, 0.34, 0.295, 0.605, 0.155, 0.077),  # EBU 3213
}
GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}
"""The other transfer codes for SDR, BT.709's among them, are taken as sRGB's curve."""
UNSPECIFIED, PQ, HLG = 2, 16, 18

WHITE_NITS = 203
HLG_PEAK_NITS, HLG_SYSTEM_GAMMA = 1000, 1.2
BT2020_LUMA = np.array([[0.2627, 0.678, 0.0593]], np.float32)
KNEE = 0.75
"""The linear level above which highlights are compressed, in a photo that exceeds white."""
STRIP_PIXELS = 1 << 17
RAMP = np.linspace(0, 1, 256, dtype=np.float32)


def apply_color_tags(
    pixels: Pixels, info: Mapping[Any, Any], adobe_rgb: bool
) -> tuple[Pixels, bytes | None]:
    """H x W x 1 or 3 pixels, within white, and the grey or RGB profile that describes them."""
    grey, icc = pixels.shape[2] == 1, info.get("icc_profile")
    if icc and profile_space(icc) not in (("RGB", "GRAY") if grey else ("RGB",)):
        icc = None
    primaries, transfer = _code_points(info, icc)
    png_tagged = any(key in info for key in ("srgb", "gamma", "chromaticity"))

    to_light: ToLight | None = None
    if transfer in (PQ, HLG):  # A profile beside these only approximates them.
        to_light = _pq_to_light if transfer == PQ else _hlg_to_light
        icc = _profile(PRIMARIES.get(primaries, SRGB))
    elif icc:
        pass
    elif (primaries, transfer) != (UNSPECIFIED, UNSPECIFIED):
        icc = _profile(PRIMARIES.get(primaries, SRGB), GAMMAS.get(transfer))
    elif png_tagged:
        icc = None if "srgb" in info else _png_profile(info.get("chromaticity"), info.get("gamma"))
    elif adobe_rgb:  # Last, as editors copy EXIF into files that they have converted.
        icc = _profile(ADOBE_RGB, ADOBE_GAMMA)

    if icc and (linear := _linear_primaries(icc)):
        to_light, icc = (lambda values: as_type(values, np.float32)), _profile(linear)
    if to_light is None and pixels.dtype.kind == "f" and pixels.max() > 1:
        to_light = to_linear
    if icc and grey and profile_space(icc) == "RGB":
        icc = _grey_profile(icc)
    return _encode_light(pixels, to_light) if to_light else pixels, icc or None


def _build_profile(space: str, **description: Any) -> bytes:
    icc = imagecodecs.cms_profile(space, **description)
    # A fixed date in the header, so that one photo always gives the same file.
    return icc[:24] + struct.pack(">6H", 2000, 1, 1, 0, 0, 0) + icc[36:]


@lru_cache(maxsize=16)
def _profile(primaries: Chromaticities, gamma: float | None = None) -> bytes | None:
    """An RGB profile with a power curve, or else with sRGB's. None where that is sRGB itself."""
    if gamma is None and np.allclose(primaries, SRGB, atol=2e-3):
        return None
    table = as_type(to_linear(np.linspace(0, 1, 1024)), np.uint16)
    curve = {"gamma": gamma} if gamma else {"transferfunction": table}
    return _build_profile("rgb", whitepoint=primaries[:2], primaries=primaries[2:], **curve)


def _png_profile(chromaticities: Chromaticities | None, gamma: float | None) -> bytes | None:
    """From the cHRM and gAMA chunks. Impossible values are ignored, as viewers ignore them."""
    primaries, exponent = SRGB, 1 / gamma if gamma and 0.1 <= gamma <= 10 else None
    if chromaticities and len(chromaticities) == len(SRGB) and min(chromaticities[1::2]) > 0:
        corners = np.column_stack([np.reshape(chromaticities[2:], (3, 2)), np.ones(3)])
        if abs(np.linalg.det(corners)) > 0.01 and max(chromaticities) <= 1:
            primaries = tuple(chromaticities)
    if exponent and abs(exponent - 2.2) < 0.03 and _profile(primaries) is None:
        return None  # This is how most writers tag plain sRGB.
    return _profile(primaries, exponent)


def _code_points(info: Mapping[Any, Any], icc: bytes | None) -> tuple[int, int]:
    """Primaries and transfer, from the file's own tag or from the one inside an HDR profile."""
    tag = icc.partition(b"cicp\0\0\0\0")[2] if icc else b""
    if len(tag) >= 4 and tag[1] in (PQ, HLG):
        return tag[0], tag[1]
    if nclx := info.get("nclx_profile"):  # Where pillow-heif puts them.
        return nclx["color_primaries"], nclx["transfer_characteristics"]
    return info.get("cicp", (UNSPECIFIED, UNSPECIFIED))


def _grey_response(icc: bytes) -> Pixels:
    """The linear light that a profile gives to each grey in `RAMP`."""
    space = profile_space(icc).lower()
    greys = np.dstack([RAMP] * 3) if space == "rgb" else RAMP[None]
    linear = _build_profile("gray", gamma=1.0)
    return imagecodecs.cms_transform(greys, icc, linear, colorspace=space, outcolorspace="gray")[0]


@lru_cache(maxsize=16)
def _linear_primaries(icc: bytes) -> Chromaticities | None:
    """The primaries of a profile for linear light, or None for any other profile."""
    if not foreign_profile(icc) or np.abs(_grey_response(icc) - RAMP).max() > 0.005:
        return None
    if profile_space(icc) == "GRAY":
        return SRGB
    profile = open_profile(icc).profile
    colorants = profile.red_colorant, profile.green_colorant, profile.blue_colorant
    xy = [value for colorant in colorants if colorant for value in colorant[1][:2]]
    return (*D50, *xy) if all(colorants) else None


@lru_cache(maxsize=16)
def _grey_profile(icc: bytes) -> bytes | None:
    """What an RGB profile says about grey, in the form that a grey file may carry."""
    curve = as_type(_grey_response(icc), np.uint16)
    grey = _build_profile("gray", transferfunction=curve)
    return grey if foreign_profile(grey) else None


def _by_table(curve: Callable[[Pixels], Pixels]) -> ToLight:
    """`curve` for values in [0, 1], as a function of pixels that looks integers up in a table."""

    @lru_cache
    def table(top: int) -> Pixels:
        return curve(np.linspace(0, 1, top + 1)).astype(np.float32)

    def apply(pixels: Pixels) -> Pixels:
        pixels = as_type(pixels, np.uint16) if pixels.dtype.kind == "f" else pixels
        return cv2.LUT(pixels, table(white(pixels.dtype))).reshape(pixels.shape)

    return apply


@_by_table
def _pq_to_light(signal: Pixels) -> Pixels:
    """The PQ EOTF of BT.2100."""
    m1, m2, c1, c2, c3 = 2610 / 16384, 2523 / 32, 3424 / 4096, 2413 / 128, 2392 / 128
    root = signal ** (1 / m2)
    return ((root - c1).clip(min=0) / (c2 - c3 * root)) ** (1 / m1) * (10_000 / WHITE_NITS)


@_by_table
def _hlg_to_scene(signal: Pixels) -> Pixels:
    """The inverse HLG OETF of BT.2100."""
    a, b, c = 0.17883277, 0.28466892, 0.55991073
    return np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - c) / a) + b) / 12)


def _hlg_to_light(pixels: Pixels) -> Pixels:
    """As on BT.2100's reference display, where a signal of 75% is 203 nits."""
    scene = _hlg_to_scene(pixels)
    luma = cv2.transform(scene, BT2020_LUMA)[..., None] if scene.shape[2] == 3 else scene
    return scene * (luma ** (HLG_SYSTEM_GAMMA - 1) * (HLG_PEAK_NITS / WHITE_NITS))


def _encode_light(pixels: Pixels, to_light: ToLight) -> Pixels:
    """The same depth with sRGB's curve. Light above `KNEE` is bent so that its peak is white."""
    step = max(1, STRIP_PIXELS // pixels.shape[1])
    strips = [slice(top, top + step) for top in range(0, len(pixels), step)]
    peak = float(to_light(np.full((1, 1, pixels.shape[2]), pixels.max())).max())
    bend = _bend_for(peak)
    encoded = np.empty_like(pixels)
    for rows in strips:
        light = to_light(pixels[rows])
        if bend:  # One gain for all channels keeps the hue.
            level = np.maximum.reduce(cv2.split(light), initial=KNEE)[..., None]
            light = light * ((KNEE + np.log1p(bend * (level - KNEE)) / bend) / level)
        encoded[rows] = encode(light, pixels.dtype)
    return encoded


def _bend_for(peak: float) -> float:
    """The b for which KNEE + log(1 + b (x - KNEE)) / b is 1 at `peak`; 0 if none is needed."""
    if peak <= 1.001:
        return 0
    low, high = 0.0, 1000.0
    while high - low > 1e-4:
        middle = (low + high) / 2
        too_bright = KNEE + math.log1p(middle * (peak - KNEE)) / middle > 1
        low, high = (middle, high) if too_bright else (low, middle)
    return high
