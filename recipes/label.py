"""Train a task's DINOv2 teacher, and let it model-label folders of photos as training sources."""

import argparse
from importlib import import_module
from pathlib import Path

import torch
from huggingface_hub import cached_assets_path

from intrinsicgan.training.task import IntrinsicTask
from shadowgan.training.task import ShadowTask
from unshade.training.teacher import Teacher

TASKS = {"shadow": ShadowTask, "intrinsic": IntrinsicTask}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--task", choices=TASKS, default="shadow", help="label masks, or albedo and shading")
    add("--data", nargs="+", required=True, metavar="SOURCE", help="as for train.py")
    add("--photos", nargs="+", required=True, type=Path, metavar="DIR", help="to be labelled")
    add("--output", required=True, type=Path, metavar="DIR", help="gets a folder for each of those")
    add("--init", metavar="WEIGHTS", help="the teacher's small network (default: the bundled one)")
    add("--views", type=int, help="training images, at 3 MB of memory each")
    args = parser.parse_args()

    torch.manual_seed(0)
    presets, lesson = (
        import_module(f"{args.task}gan.training.{x}") for x in ("presets", "teacher")
    )
    task = TASKS[args.task](presets.PRESETS["default"], args.data, cached_assets_path("unshade"))
    teacher = Teacher(task.model_class.from_pretrained(args.init))
    views = lesson.training_views(task, args.views or lesson.VIEWS)
    teacher.fit(views, lesson.loss, lesson.BATCH, lesson.EPOCHS)
    partial = args.output.with_suffix(".partial")
    for folder in args.photos:
        lesson.label_folder(teacher, folder, partial / folder.name)
    partial.rename(args.output)


if __name__ == "__main__":
    main()
