"""Train a model: `accelerate launch train.py {shadow,intrinsic} --data SOURCE --output DIR`."""

import argparse

from intrinsicgan.training import options as intrinsic
from shadowgan.training import options as shadow
from unshade.cli.arguments import run_command
from unshade.training.options import add_run_options

TASKS = {"shadow": shadow, "intrinsic": intrinsic}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="{shadow,intrinsic}")
    for name, task in TASKS.items():
        command = commands.add_parser(name, help=task.__doc__)
        add_run_options(command)
        task.add_options(command)
        command.set_defaults(run=task.train)
    return run_command(parser)


if __name__ == "__main__":
    raise SystemExit(main())
