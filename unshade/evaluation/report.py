"""Scores by method and image, as a table, as JSON and as a sheet of the best and worst cases."""

import json
from collections.abc import Sequence
from pathlib import Path

from unshade.errors import DataError
from unshade.evaluation.metrics import mean_scores
from unshade.evaluation.sheet import contact_sheet, thumbnail
from unshade.files import atomic
from unshade.photo.pixels import Pixels
from unshade.photo.write import write_photo

Scores = dict[str, float]
"""Keyed "PART MEASURE", such as "shadow PSNR" or "albedo si-MSE"."""
CASES = 4
UNSPLIT = "This source has no test split, so all of it was scored, with any images that trained."


class Report:
    def __init__(self, unsplit: bool = False) -> None:
        self.note = UNSPLIT if unsplit else ""
        self.methods: dict[str, dict[str, Scores]] = {}
        self._cases: list[tuple[float, list[Pixels]]] = []

    def add(self, method: str, name: str, scores: Scores) -> None:
        images = self.methods.setdefault(method, {})
        images[f"{name} ({len(images)})" if name in images else name] = scores

    def add_case(self, merit: float, pictures: Sequence[Pixels]) -> None:
        self._cases.append((merit, [thumbnail(picture) for picture in pictures]))
        self._cases.sort(key=lambda case: -case[0])
        del self._cases[CASES:-CASES]

    def means(self) -> dict[str, Scores]:
        if not any(scores for images in self.methods.values() for scores in images.values()):
            raise DataError("there is nothing to score")
        return {method: mean_scores([*images.values()]) for method, images in self.methods.items()}

    def table(self, unit: str = "images") -> str:
        """Markdown, with a row for each method and part, and a column for each measure."""
        rows: dict[tuple[str, str], Scores] = {}
        for method, scores in self.means().items():
            for key, value in scores.items():
                part, measure = key.split(" ", 1)
                rows.setdefault((method, part), {})[measure] = value
        measures = list(dict.fromkeys(measure for row in rows.values() for measure in row))
        lines = [["method", "part", *measures]] + [
            [
                *names,
                *(f"{row[m]:.{2 if row[m] >= 1 else 4}f}" if m in row else "" for m in measures),
            ]
            for names, row in rows.items()
        ]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        table = "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
        count = max(map(len, self.methods.values()))
        return f"Means over {count} {unit}\n\n{table}\n\n{self.note}".strip()

    def save(self, path: Path) -> None:
        contents = {"means": self.means(), "images": self.methods, "note": self.note}
        with atomic(path) as partial:
            partial.write_text(json.dumps(contents, indent=1))

    def publish(self, json_path: Path | None, sheet_path: Path | None) -> None:
        print(self.table())
        if json_path:
            self.save(json_path)
        if sheet_path:
            write_photo(contact_sheet([pictures for _, pictures in self._cases]), sheet_path)
