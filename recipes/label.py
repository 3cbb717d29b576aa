"""Train the DINOv2 teacher, and let it model-label folders of photos as `kind=masks` sources."""

import argparse
from pathlib import Path

import torch
from huggingface_hub import cached_assets_path

from shadowgan import ShadowGAN
from shadowgan.training.presets import PRESETS
from shadowgan.training.task import ShadowTask
from shadowgan.training.teacher import Teacher, label_folder, training_views


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", nargs="+", required=True, metavar="SOURCE", help="as for train.py shadow")
    add("--photos", nargs="+", required=True, type=Path, metavar="DIR", help="to be labelled")
    add("--output", required=True, type=Path, metavar="DIR", help="gets a folder for each of those")
    add("--init", metavar="WEIGHTS", help="the teacher's small network (default: the bundled one)")
    add("--views", type=int, default=2000, help="training images, at 2 MB of memory each")
    args = parser.parse_args()

    torch.manual_seed(0)
    task = ShadowTask(PRESETS["default"], args.data, cached_assets_path("unshade"))
    teacher = Teacher(ShadowGAN.from_pretrained(args.init)).eval()
    teacher.fit(training_views(task, args.views), epochs=3)
    partial = args.output.with_suffix(".partial")
    for folder in args.photos:
        label_folder(teacher, folder, partial / folder.name)
    partial.rename(args.output)


if __name__ == "__main__":
    main()
