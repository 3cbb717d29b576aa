"""Unshade's demo: shadow removal and intrinsic decomposition in the browser."""

import argparse
import os
import signal
import sys

from unshade.cli import arguments
from unshade.demo.workspace import Workspace

os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def serve(args: argparse.Namespace) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # So that the workspace is deleted.
    workspace = Workspace(args.keep_minutes)

    if os.environ.get("SPACES_ZERO_GPU"):
        import spaces

        # The networks finish on a CPU sooner than ZeroGPU can lend a GPU, and use no quota there.
        # But ZeroGPU starts only an app that declares a GPU function.
        spaces.GPU(lambda: None)
        args.device = "cpu"

    with arguments.needs_extra("demo"):
        from intrinsicgan.demo import IntrinsicTab
        from shadowgan.demo import ShadowTab
        from unshade.demo.server import Demo
    from intrinsicgan.runtime import load as load_intrinsic
    from shadowgan.runtime import load as load_shadow

    tabs = [
        ShadowTab(load_shadow(args.shadow_model, args.device), workspace),
        IntrinsicTab(load_intrinsic(args.intrinsic_model, args.device), workspace),
    ]
    Demo(tabs, workspace).serve(args.host, args.port)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--shadow-model", help="a folder or Hub id (default: the bundled weights)")
    add("--intrinsic-model", help="a folder or Hub id (default: the bundled weights)")
    add("--device", default="auto", help="cpu, cuda or mps (default: the quickest present)")
    add("--host", help="default: 127.0.0.1, which only this computer can reach")
    add("--port", type=int, help="default: the first free one from 7860")
    add(
        "--keep-minutes",
        type=arguments.number(float, 0.01),
        default=30,
        help="how long files are kept",
    )
    parser.set_defaults(run=serve)
    return arguments.run_command(parser)


if __name__ == "__main__":
    raise SystemExit(main())
