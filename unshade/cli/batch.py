"""Runs a plan: in parallel, resumably, and past bad files."""

import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import torch
from tqdm import tqdm

from unshade.cli.plan import Job
from unshade.errors import UnshadeError, one_line

Process = Callable[[Path, list[Path | None]], object]
"""Makes one photo's outputs, leaving out those given as None."""
MOST_WORKERS = 8
"""Each worker holds a whole photo in memory."""


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for two names of one file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def run_jobs(jobs: Sequence[Job], process: Process, overwrite: bool) -> int:
    """Name each failure on stderr, print the counts, and return the exit status."""
    originals = {_identity(job.source) for job in jobs} - {None}

    def attempt(job: Job) -> str:
        try:
            existing = [_identity(path) for path in job.outputs]
            if originals.intersection(existing):
                raise UnshadeError("its result would overwrite an input; choose another output")
            wanted = [
                None if old and not overwrite else p
                for p, old in zip(job.outputs, existing, strict=True)
            ]
            if not any(wanted) and job.source.exists():
                return "skipped"
            process(job.source, wanted)
        except (UnshadeError, MemoryError) as error:
            cause = "not enough memory" if isinstance(error, MemoryError) else str(error)
            message = f"{job.source}: {cause.removeprefix(f'{job.source}: ')}"
            tqdm.write(one_line(message), sys.stderr)
            return "failed"
        return "written"

    # One photo on each core overlaps decoding, the network and encoding with no hand-offs.
    threads = torch.get_num_threads()
    workers = min(threads, len(jobs), MOST_WORKERS)
    with ExitStack() as stack:
        stack.callback(torch.set_num_threads, threads)
        pool = ThreadPoolExecutor(workers, "", torch.set_num_threads, (threads // workers,))
        stack.callback(pool.shutdown, cancel_futures=True)
        done = pool.map(attempt, jobs)
        outcomes = list(tqdm(done, total=len(jobs), unit=" photos", leave=False, disable=None))
    written, skipped, failed = map(outcomes.count, ("written", "skipped", "failed"))
    counts = [f"{written} written"]
    counts += [f"{skipped} skipped (already there; --overwrite replaces them)"] if skipped else []
    counts += [f"{failed} failed"] if failed else []
    if len(jobs) > 1 or not failed:
        print(", ".join(counts))
    return int(failed > 0)
