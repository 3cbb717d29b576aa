"""Runs the demo as its own process, on loopback."""

import os
import re
import subprocess
import sys
import sysconfig
from contextlib import contextmanager
from types import SimpleNamespace

from made import ROOT


@contextmanager
def demo(files, *options, cwd=ROOT, isolated=False):
    """`isolated` hides the checkout's editable install, so that only `cwd` has the project."""
    command = [sys.executable, "-u", *["-S"] * isolated, "app.py", *options]
    env = os.environ | {"GRADIO_TEMP_DIR": str(files), "PYTHONPATH": sysconfig.get_path("purelib")}
    with subprocess.Popen(command, cwd=cwd, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            found = next(filter(None, (re.search(r"http://\S+", line) for line in process.stdout)))
            yield SimpleNamespace(url=found[0], pid=process.pid, files=files)
        finally:
            process.terminate()
