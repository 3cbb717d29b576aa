"""Train a model: `accelerate launch train.py {shadow,intrinsic} --data SOURCE --output DIR`."""

import argparse

from intrinsicgan.training import options as intrinsic
from shadowgan.training import options as shadow
from unshade.cli.arguments import run_command

TASKS = {"shadow": shadow, "intrinsic": intrinsic}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="{shadow,intrinsic}")
    for name, task in TASKS.items():
        task.add_options(commands.add_parser(name, help=task.__doc__))
    return run_command(parser)


if __name__ == "__main__":
    raise SystemExit(main())
