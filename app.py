"""Unshade's demo: shadow removal and intrinsic decomposition in the browser."""

import argparse
import os
import signal
import sys

from unshade.cli import arguments
from unshade.demo.workspace import Workspace

os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
MAX_UPLOAD_MB = 100


def serve(args: argparse.Namespace) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # So that the workspace is deleted.
    workspace = Workspace(args.keep_minutes)

    # ZeroGPU must be set up before torch is imported. Anywhere else, `spaces` does nothing.
    import spaces  # isort: skip
    import gradio as gr

    from intrinsicgan import IntrinsicGAN
    from intrinsicgan.demo import IntrinsicTab
    from shadowgan import ShadowGAN
    from shadowgan.demo import ShadowTab
    from unshade.demo.tab import JOBS, refuse_downloads

    shadow = ShadowGAN.from_pretrained(args.shadow_model, device=args.device)
    intrinsic = IntrinsicGAN.from_pretrained(args.intrinsic_model, device=args.device)
    for model in (shadow, intrinsic):
        # Only a small copy of the photo crosses to the GPU's process, and only small maps return.
        model.predict_field = spaces.GPU(duration=10)(model.predict_field)  # type: ignore[method-assign]

    refuse_downloads()
    with gr.Blocks(title="Unshade") as demo:
        gr.Markdown("# Unshade\nTake the lighting out of a photo, at full size.")
        with gr.Tab("Shadow removal"):
            ShadowTab(shadow, workspace).build()
        with gr.Tab("Intrinsic decomposition"):
            IntrinsicTab(intrinsic, workspace).build()
        gr.Markdown(
            f"Files of up to {MAX_UPLOAD_MB} MB. Uploads and results are deleted within "
            f"{args.keep_minutes:g} minutes. The coffee photo is by Rachel Michetti (CC0); "
            "the other examples are Unshade's own renders."
        )
    demo.queue(max_size=64, default_concurrency_limit=JOBS, api_open=False).launch(
        server_name=args.host,
        server_port=args.port,
        max_file_size=f"{MAX_UPLOAD_MB}mb",
        state_session_capacity=200,
        footer_links=["api"],
        run_history=False,
        enable_monitoring=False,
        ssr_mode=False,
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--shadow-model", help="a folder or Hub id (default: the bundled weights)")
    add("--intrinsic-model", help="a folder or Hub id (default: the bundled weights)")
    add("--device", default="auto", help="cpu, cuda or mps (default: the best present)")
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
