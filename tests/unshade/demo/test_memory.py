"""Counts the arrays that are alive, since a process's size swings with its allocator's slack."""

import gc
import tracemalloc

import numpy as np
import pytest
from made import photo, save

from intrinsicgan import runtime as intrinsic_runtime
from intrinsicgan.demo import IntrinsicTab
from shadowgan import runtime as shadow_runtime
from shadowgan.demo import ShadowTab
from unshade.demo.jobs import job
from unshade.demo.workspace import CACHED_PHOTOS

TASKS = {
    "shadow": (ShadowTab, shadow_runtime, {}),
    "intrinsic": (IntrinsicTab, intrinsic_runtime, {"lighting": 0.5, "surfaces": []}),
}


def bytes_in_arrays():
    gc.collect()
    arrays = tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)
    return sum(trace.size for trace in tracemalloc.take_snapshot().filter_traces([arrays]).traces)


@pytest.mark.parametrize("task", TASKS)
def test_memory_is_bounded_and_no_photo_outlives_its_file(workspace, task):
    kind, runtime, settings = TASKS[task]
    tab, pixels = kind(runtime.load(None, "cpu"), workspace), photo(240, 320)

    def serve(visitors):
        for _ in range(visitors):
            upload = {"path": str(save(workspace.new_folder() / "a.bmp", pixels))}
            job(tab.preview)(upload, settings, overlay=True)
            job(tab.download)(upload, settings)

    serve(1)  # Tables that are made once.
    tracemalloc.start()
    try:
        serve(CACHED_PHOTOS)
        full = bytes_in_arrays()
        assert full >= CACHED_PHOTOS * pixels.nbytes
        serve(4)
        assert bytes_in_arrays() - full < pixels.nbytes
        workspace.sweep(before=float("inf"))
        assert bytes_in_arrays() < pixels.nbytes and not list(workspace.root.iterdir())
    finally:
        tracemalloc.stop()
