"""Score page scans: python -m benchmarks.pages [PHOTO_OF_A_PAGE ...]

Figures are scored on made-up pages. Reading the given photos needs Tesseract.
"""

import subprocess
import sys

import cv2
import numpy as np

from benchmarks.made_pages import FIGURES, colour_error, made_page
from shadowgan.remover import Remover
from shadowgan.runtime import load
from unshade.photo.pixels import Pixels, as_type
from unshade.photo.read import read_photo


def usual_recipe(pixels: Pixels) -> Pixels:
    """OpenCV's well-known five lines, as a baseline."""
    planes = []
    for plane in cv2.split(pixels):
        paper = cv2.medianBlur(cv2.dilate(plane, np.ones((7, 7), np.uint8)), 21)
        planes.append(cv2.normalize(255 - cv2.absdiff(plane, paper), None, 0, 255, cv2.NORM_MINMAX))
    return cv2.merge(planes)


def paper_level(pixels: Pixels) -> float:
    """The darkest channel between the print, at the 10th percentile of 192 tiles."""
    darkest = cv2.resize(pixels, (384, 512), interpolation=cv2.INTER_NEAREST).min(2)
    return float(np.percentile(np.percentile(darkest.reshape(16, 32, 12, 32), 70, (1, 3)), 10))


def words(pixels: Pixels) -> int:
    """How many words Tesseract reads at half size, with a confidence of 80 or more."""
    half = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    image = cv2.imencode(".ppm", half[..., ::-1])[1].tobytes()
    table = subprocess.check_output(["tesseract", "-", "-", "tsv", "quiet"], input=image)
    rows = [line.split("\t") for line in table.decode().splitlines()[1:]]
    return sum(float(confidence) >= 80 for *_, confidence, text in rows if text.strip())


def figure_errors(model: Remover) -> None:
    errors: dict[str, list[float]] = {name: [] for name in FIGURES}
    for seed in range(16):
        page = made_page("article" if seed < 10 else "poster", seed, on_desk=seed % 2 == 1)
        result = model.remove(as_type(page.shaded, np.uint8), page=True).array
        for name in errors.keys() & page.parts:
            errors[name].append(colour_error(result, page, name))
    print("| Figure | Pages | Mean Lab error | Worst page |")
    for name, values in errors.items():
        print(f"| {name} | {len(values)} | {np.mean(values):.1f} | {max(values):.1f} |")


def main(*paths: str) -> None:
    model = load(None, "auto")
    figure_errors(model)
    print("\n| Photo | Paper level | Words | Words after the usual recipe |")
    for path in paths:
        photo = read_photo(path)
        scan, baseline = model.remove(photo, page=True).array, usual_recipe(photo.pixels)
        print(f"| {path} | {paper_level(scan):.0f} | {words(scan)} | {words(baseline)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
