"""The demo with slow models, and with a gate at which a test can hold any job.

A job that reads the upload NAME adds a line to `$GATE/reads`, and waits while `$GATE/NAME` exists.
"""

import os
import time
from pathlib import Path

import app
import intrinsicgan.runtime
import shadowgan.runtime

GATE = Path(os.environ["GATE"])


class SlowModel:
    def __init__(self, model):
        self.model = model

    def __getattr__(self, name):
        time.sleep(0.2)
        return getattr(self.model, name)


def slow(load):
    def load_slow(*args):
        from unshade.demo import tab  # Gradio, which must wait for the app's workspace.

        tab.read_photo = read_at_the_gate
        return SlowModel(load(*args))

    return load_slow


def read_at_the_gate(path, name):
    from unshade.photo.read import read_photo

    with (GATE / "reads").open("a") as reads:
        print(path.name, file=reads)
    while (GATE / path.name).exists():
        time.sleep(0.02)
    return read_photo(path, name)


for runtime in (shadowgan.runtime, intrinsicgan.runtime):
    runtime.load = slow(runtime.load)
raise SystemExit(app.main())
