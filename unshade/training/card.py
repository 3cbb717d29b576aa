"""The part of a model card that says how the model was trained."""

import html
import json
import sys
from dataclasses import asdict

from accelerate import Accelerator

from unshade.errors import one_line
from unshade.training.state import Progress
from unshade.training.task import Task


def _cell(text: str) -> str:
    escaped = html.escape(one_line(text), quote=False)
    return "".join(f"\\{c}" if c in "\\|`*[]" else c for c in escaped)


def training_record(
    task: Task, progress: Progress, seed: int, tuned: bool, accelerator: Accelerator
) -> str:
    data = "\n".join(
        f"| {_cell(pool.source.label)} | {len(pool.train)} | {len(pool.held_out)} "
        f"| {pool.source.weight:g} | {_cell(pool.source.options.get('terms', pool.terms))} |"
        for pool in task.pools
    )
    scores = "\n".join(f"| {_cell(name)} | {x:.4g} |" for name, x in progress.best_scores.items())
    table = (
        f"| Held-out scenes | Score |\n|---|---|\n{scores}" if scores else "Nothing was held out."
    )
    settings = {key: x for key, x in asdict(task.recipe).items() if x != sys.maxsize}  # No limit.
    recipe = ",\n".join(f'  "{key}": {json.dumps(x)}' for key, x in settings.items())
    start = "It began from earlier weights, whose data and terms count too.\n" if tuned else ""
    return f"""
## Validation

{table}

## Data

| Source | Trained on | Held out | Weight | Credit and terms |
|---|---|---|---|---|
{data}

The terms of the data may limit how these weights can be used.

## Recipe

Averaged weights after {progress.step:,} steps and {progress.seconds / 60:.0f} minutes.
{start}Seed: {seed}. Device: {accelerator.device.type}. Processes: {accelerator.num_processes}.
Mixed precision: {accelerator.mixed_precision}.

```json
{{
{recipe}
}}
```

## Known failures

{task.limits}
"""
