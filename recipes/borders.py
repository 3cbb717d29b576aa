"""Fit the small model that tells selection which borders part two surfaces.

Usage: python -m recipes.borders [FURNITURE.sh3f ...]

It learns from the merges that it makes itself on rendered rooms, in a few rounds
(Nunez-Iglesias et al., 2013), and sees the rooms through the bundled intrinsic model.
"""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from benchmarks import made_rooms
from intrinsicgan.runtime import load
from intrinsicgan.selection.merging import WEIGHTS, BorderModel, merge_rounds
from intrinsicgan.selection.patches import Graph, find_patches, sum_by
from unshade.photo.pixels import Pixels, as_type
from unshade.synthesis.augment import Rng, colour_matrix, smooth_noise
from unshade.synthesis.paint import WALL

SEED, ROOMS, PAINTINGS, HIDDEN, STEPS = 1, 40, 4, 32, 2000
Room = tuple[Graph, Pixels]
"""Patches, and how many pixels of each material each holds."""


def as_in_life(rng: Rng, albedo: Pixels, shading: Pixels, materials: Pixels) -> Pixels:
    """A photo with what the renders lack: plain walls, mixed light and a camera's processing."""
    if rng.random() < 0.6 and (walls := materials == WALL).any():
        colour = np.median(albedo[walls], axis=0)
        albedo[walls] = colour + rng.uniform(0, 0.2) * (albedo[walls] - colour)
    drift = np.dstack([smooth_noise(rng, len(albedo), 4) for _ in range(3)])
    light = (shading / shading.mean() + 1e-3) ** (rng.uniform(0.7, 1.1) + rng.normal(0, 0.05, 3))
    light *= np.exp(
        rng.uniform(0, 0.15) * drift + rng.uniform(0, 0.2) * drift[..., :1] * (1, 0, -1)
    )
    linear = (albedo + rng.uniform(0, 0.015)) * light  # Gloss has the colour of the light.
    clipped = rng.choice([2, 4, 8, 15])
    brightness = linear.mean(2, keepdims=True)  # Highlights turn white.
    linear += rng.random() * (brightness - 0.5 * np.percentile(brightness, 100 - clipped)).clip(0)
    photo = as_type(made_rooms.photograph(rng, linear, clipped), np.float32)
    photo += rng.uniform(0, 0.8) * photo * (1 - photo) * (2 * photo - 1)
    photo = as_type(cv2.transform(photo, colour_matrix(rng, rng.uniform(0.8, 1.4), 0)), np.uint8)
    quality = cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(75, 100))
    return cv2.imdecode(cv2.imencode(".jpg", photo, quality)[1], cv2.IMREAD_COLOR)


def make_rooms(libraries: list[Path]) -> list[Room]:
    model, rooms = load(None, "auto"), []
    for index in range(ROOMS):
        buffers = made_rooms.traced_room(SEED, index, libraries)
        materials = buffers["surfaces"][..., 2]
        for painting in range(PAINTINGS):
            rng = np.random.default_rng((SEED, index, painting))
            albedo, shading = made_rooms.painted_room(rng, buffers)
            parts = model.decompose(
                as_in_life(rng, albedo, shading, materials)
                if painting
                else made_rooms.photograph(rng, albedo * shading)
            )
            labels, graph = find_patches(parts.albedo, parts.shading)
            kinds, kind = np.unique(materials, return_inverse=True)
            counts = np.zeros((len(graph.regions), len(kinds)))
            np.add.at(counts, (labels, kind), 1)
            rooms.append((graph, counts))
    return rooms


def examples(rng: Rng, graph: Graph, materials: Pixels) -> Pixels:
    """Rows of cues, then the answer and a weight. Borders of large regions matter most."""
    weight = graph.regions[:, 0][graph.pairs].min(0) ** 0.75 / 700
    taken = rng.random(len(weight)) < weight
    first, second = materials.argmax(1)[graph.pairs[:, taken]]
    return np.column_stack([graph.cues()[taken], first != second, weight[taken].clip(1)])


def fit(rows: Pixels) -> BorderModel:
    table = torch.tensor(rows, dtype=torch.float32)
    cues, answers, weights = table[:, :-2], table[:, -2], table[:, -1]
    mean, spread = cues.mean(0), cues.std(0)
    hidden, output = nn.Linear(len(mean), HIDDEN), nn.Linear(HIDDEN, 1)
    network = nn.Sequential(hidden, nn.ReLU(), output, nn.Flatten(0))
    optimizer = torch.optim.AdamW(network.parameters(), 1e-2, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, STEPS)
    for batch in torch.randint(len(table), (STEPS, 512)):
        odds = network((cues[batch] - mean) / spread)
        optimizer.zero_grad()
        nn.BCEWithLogitsLoss(weights[batch])(odds, answers[batch]).backward()
        optimizer.step()
        schedule.step()
    matrix = (hidden.weight / spread).T
    layers = matrix, hidden.bias - mean @ matrix, output.weight[0], output.bias
    return BorderModel(*(layer.detach().numpy() for layer in layers))


def main(*libraries: str) -> None:
    rng, rooms = np.random.default_rng(SEED), make_rooms([*map(Path, libraries)])
    torch.manual_seed(SEED)
    rows = [examples(rng, *room) for room in rooms]
    for part in (rooms[::9], rooms[1::3], rooms[::3], rooms[2::3]):
        model = fit(np.vstack(rows))
        for patches, counts in part:
            for graph, groups in merge_rounds(patches, model, 1.5, np.zeros(len(counts))):
                rows.append(examples(rng, graph, sum_by(groups, counts, len(graph.regions))))
    layers = asdict(fit(np.vstack(rows)))
    rounded = {name: layer.astype(float).round(4).tolist() for name, layer in layers.items()}
    WEIGHTS.write_text(json.dumps(rounded) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
