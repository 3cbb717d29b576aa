"""Cut material tiles out of their preview sheets: python recipes/tiles.py OUTPUT SHEETS.

SHEETS is `previews/` of fabien-michel/sweethome3d-textures-ambientcg, on GitHub.
"""

import sys
from itertools import product
from pathlib import Path

from unshade.photo.read import read_photo
from unshade.photo.write import write_photo

SIDE, MARGIN, ACROSS, DOWN = 128, 16, 144, 176


def main(output: Path, sheets: Path) -> None:
    for sheet in sorted(sheets.glob("*.webp")):
        pixels = read_photo(sheet).pixels[..., :3]
        rows = range(MARGIN, pixels.shape[0] - SIDE + 1, DOWN)
        for y, x in product(rows, range(MARGIN, pixels.shape[1] - SIDE + 1, ACROSS)):
            tile = pixels[y : y + SIDE, x : x + SIDE]
            if tile[-8:].mean() < 250:  # An empty place is white, as is the rest of a short tile's.
                write_photo(tile.copy(), output / f"{sheet.stem}-{y}-{x}.png")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
