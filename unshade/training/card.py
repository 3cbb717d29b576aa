"""What is said of a run: on its model card, and when it ends."""

import html
import json
from dataclasses import asdict
from pathlib import Path

from accelerate import Accelerator

from unshade.errors import one_line
from unshade.training.recipe import Recipe
from unshade.training.state import Progress
from unshade.training.task import Task


def _cell(text: str) -> str:
    escaped = html.escape(one_line(text), quote=False)
    return "".join(f"\\{c}" if c in "\\|`*[]" else c for c in escaped)


def _scores(progress: Progress) -> dict[str, str]:
    """The kept weights' scores, each after that of the starting weights if there were any."""
    both = progress.start_scores, progress.best_scores
    return {
        name: " -> ".join(f"{scores[name]:.4g}" for scores in both if name in scores)
        for name in progress.best_scores
    }


def summary(output: Path, progress: Progress, recipe: Recipe) -> str:
    """The last lines that a run prints."""
    lines = [f"{output} holds the weights of step {progress.best_step}."]
    if recipe.fine_tuning and not progress.best_step:
        lines = [f"No step validated as well as the starting weights, so {output} holds those."]
    if progress.start_scores:
        each = ", ".join(f"{name} {text}" for name, text in _scores(progress).items())
        lines.append(f"Held out, before -> after: {each}")
    elif recipe.fine_tuning and not progress.best_scores:
        lines.append("Nothing was held out, so they may be worse than the starting weights.")
    return "\n".join(map(one_line, lines))


def training_record(task: Task, progress: Progress, accelerator: Accelerator) -> str:
    """The card's sections on validation, data, recipe and known failures, in Markdown."""
    data = "\n".join(
        f"| {_cell(pool.source.label)} | {len(pool.train)} | {len(pool.held_out)} "
        f"| {pool.source.weight:g} | {_cell(pool.source.options.get('terms', pool.terms))} |"
        for pool in task.pools
    )
    scores = "\n".join(f"| {_cell(name)} | {text} |" for name, text in _scores(progress).items())
    heading = "Before -> after" if progress.start_scores else "Score"
    table = f"| Held-out scenes | {heading} |\n|---|---|\n{scores}"
    settings = {key: x for key, x in asdict(task.recipe).items() if x is not None}
    tuned = settings.pop("fine_tuning")
    recipe = ",\n".join(f'  "{key}": {json.dumps(x)}' for key, x in settings.items())
    start = "It began from earlier weights, whose data and terms count too.\n" if tuned else ""
    return f"""
## Validation

{table if scores else "Nothing was held out."}

## Data

| Source | Trained on | Held out | Weight | Credit and terms |
|---|---|---|---|---|
{data}

The terms of the data may limit how these weights can be used.

## Recipe

Averaged weights after {progress.step:,} steps and {progress.seconds / 60:.0f} minutes.
{start}Device: {accelerator.device.type}. Processes: {accelerator.num_processes}.
Mixed precision: {accelerator.mixed_precision}.

```json
{{
{recipe}
}}
```

## Known failures

{task.limits}
"""
