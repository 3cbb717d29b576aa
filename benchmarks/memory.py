"""Prints the seconds and peak bytes, beyond the loaded model, of one job. Linux only."""

import re
import sys
import time
from pathlib import Path

import numpy as np

from intrinsicgan import IntrinsicGAN
from shadowgan import ShadowGAN


def resident(field: str) -> int:
    (kilobytes,) = re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())
    return 1024 * int(kilobytes)


def main(job: str, photo: str, output: str) -> None:
    shadow, intrinsic = ShadowGAN.from_pretrained(), IntrinsicGAN.from_pretrained()
    for warm_up in (shadow.remove, intrinsic.decompose):
        warm_up(np.zeros((8, 8, 3), np.uint8))
    jobs = {
        "remove": lambda: shadow.remove(photo).save(Path(output, "result.jpg")),
        "decompose": lambda: intrinsic.decompose(photo).save(output),
        "layers": lambda: intrinsic.decompose(photo).albedo,
    }
    Path("/proc/self/clear_refs").write_text("5")  # Forget the peak so far.
    before, start = resident("VmRSS"), time.perf_counter()
    jobs[job]()
    print(time.perf_counter() - start, resident("VmHWM") - before)


if __name__ == "__main__":
    main(*sys.argv[1:])
