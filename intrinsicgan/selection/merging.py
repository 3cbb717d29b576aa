"""Merging patches into surfaces, weakest border first."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from intrinsicgan.selection.patches import Graph
from unshade.photo.pixels import Pixels

WEIGHTS = Path(__file__).with_name("borders.json")
"""Written by recipes/borders.py."""


@dataclass(frozen=True)
class BorderModel:
    """A perceptron with one hidden layer."""

    hidden: Pixels
    hidden_bias: Pixels
    output: Pixels
    output_bias: Pixels

    def __call__(self, cues: Pixels) -> Pixels:
        """From N x C cues, the log odds that each border parts two surfaces."""
        return np.maximum(cues @ self.hidden + self.hidden_bias, 0) @ self.output + self.output_bias


@cache
def border_model() -> BorderModel:
    layers = json.loads(WEIGHTS.read_text())
    return BorderModel(**{name: np.array(values, np.float32) for name, values in layers.items()})


def merge_rounds(
    graph: Graph, model: BorderModel, limit: float, sides: Pixels
) -> Iterator[tuple[Graph, Pixels]]:
    """Yield the graph, and each patch's region in it, until no border has odds under `limit`.

    `sides` is 1, -1 or 0 for each patch. Patches of opposite sides never join.
    """
    groups = np.arange(len(graph.regions))
    while True:
        yield graph, groups
        first, second = graph.pairs
        odds = np.where(sides[first] * sides[second] < 0, np.inf, model(graph.cues()))
        weak = min(int(np.sum(odds < limit)), len(odds) // 3 + 1)
        if not weak:
            return
        # Of the weakest third, merge each border that is the weakest of both its regions.
        first, second = graph.pairs[:, np.argsort(odds)[:weak]]
        rank, best = np.arange(weak), np.full(len(sides), weak)
        np.minimum.at(best, np.append(first, second), np.tile(rank, 2))
        mutual = (best[first] == rank) & (best[second] == rank)
        target = np.arange(len(sides))
        target[second[mutual]] = first[mutual]
        target = np.unique(target, return_inverse=True)[1]
        graph, groups, sides = graph.merged(target), target[groups], np.bincount(target, sides)
