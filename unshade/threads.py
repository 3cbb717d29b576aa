"""How much of the machine a piece of work may use."""

import os
import sys
import threading

import cv2

_limits = threading.local()


def usable_cores() -> int:
    """The cores that this process may use, within its affinity and any container's quota."""
    return int(cv2.getNumberOfCPUs())


def thread_count() -> int:
    """How many threads the calling thread may spread one photo over."""
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return getattr(_limits, "count", 0) or (wanted.isdigit() and int(wanted)) or usable_cores()


def limit_threads(count: int) -> None:
    """Set `thread_count`, OpenCV's, and PyTorch's if it is in use, for a worker thread."""
    _limits.count = count
    cv2.setNumThreads(count)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(count)
