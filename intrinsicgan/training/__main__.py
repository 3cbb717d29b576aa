"""`accelerate launch -m intrinsicgan.training`: the trainer, from an installed package."""

import argparse

from intrinsicgan.training import options
from unshade.cli.arguments import run_command

if __name__ == "__main__":
    parser = argparse.ArgumentParser("intrinsicgan.training", description=options.__doc__)
    options.add_options(parser)
    raise SystemExit(run_command(parser))
