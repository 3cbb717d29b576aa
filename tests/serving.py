"""Runs the demo as its own process, on loopback."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from made import ROOT


def installed(program):
    return shutil.which(program) or pytest.skip(f"{program} is not on PATH: apt install {program}")


@contextmanager
def demo(files, *options, cwd=ROOT, isolated=False, script="app.py", env=None):
    """`isolated` hides the checkout's editable install, so that only `cwd` has the project."""
    command = [sys.executable, "-u", *["-S"] * isolated, script, *options]
    path = os.pathsep.join([str(cwd), sysconfig.get_path("purelib")])
    env = os.environ | {"GRADIO_TEMP_DIR": str(files), "PYTHONPATH": path} | (env or {})
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(
            command, cwd=cwd, env=env, stdout=subprocess.PIPE, stderr=log, text=True
        ) as process,
    ):
        errors = Path(log.name).read_text
        try:
            urls = filter(None, (re.search(r"http://\S+", line) for line in process.stdout))
            found = next(urls, None)
            assert found, errors()
            yield SimpleNamespace(url=found[0], pid=process.pid, files=files, errors=errors)
        finally:
            process.terminate()
