"""Runs a plan: in parallel, resumably, and past bad files."""

import os
import sys
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from unshade.cli.plan import Job, natural_key
from unshade.errors import UnshadeError, one_line
from unshade.files import clear_partials, file_id, is_among
from unshade.photo.encoders.pdf import Page, encode_page, write_pdf
from unshade.photo.pixels import Photo
from unshade.threads import limit_threads, thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")
MOST_WORKERS = 8
"""Each worker holds a whole photo in memory."""
PHOTO_ERRORS = (UnshadeError, MemoryError)
"""What fails one photo and lets the rest go on."""


def note(source: Path, message: str) -> None:
    """Say something about a photo that did not fail."""
    tqdm.write(one_line(f"{source}: {message}"))


def run_jobs(
    jobs: Sequence[Job],
    process: Callable[[Path], Result],
    save: Callable[[Result, list[Path | None]], object],
    overwrite: bool,
    also_read: Sequence[Path] = (),
) -> int:
    """Process each photo and save its outputs, giving `save` None for those that are done.

    Names each failure on stderr, prints the counts, and returns the exit status.
    """
    originals = set(map(file_id, [*(job.source for job in jobs), *also_read])) - {None}
    for folder in {path.parent for job in jobs for path in job.outputs}:
        clear_partials(folder)

    def record(job: Job, results: list[Path]) -> None:
        if job.ledger:
            job.ledger.record(job.source, job.stem, results)

    def attempt(job: Job) -> str:
        try:
            existing = {path: found for path in job.outputs if (found := file_id(path))}
            if originals.intersection(existing.values()):
                raise UnshadeError("its result would overwrite an input; choose another output")
            wanted = [path if overwrite or path not in existing else None for path in job.outputs]
            if not any(wanted) and job.source.exists():
                return "skipped"
            result = process(job.source)
            # In this order, a crash leaves no file that the ledger credits to the wrong photo.
            record(job, [path for path in job.outputs if path not in existing])
            save(result, wanted)
            record(job, list(existing) if overwrite else [])
        except PHOTO_ERRORS as error:
            _report_failure(job.source, error)
            return "failed"
        return "written"

    outcomes = Counter(_in_parallel(attempt, jobs))
    skipped, failed = outcomes["skipped"], outcomes["failed"]
    counts = [f"{outcomes['written']} written"]
    counts += [f"{skipped} skipped (already there; --overwrite replaces them)"] if skipped else []
    counts += [f"{failed} failed"] if failed else []
    if len(jobs) > 1 or not failed:
        print(", ".join(counts))
    return int(failed > 0)


def run_pdf(
    sources: Sequence[Path],
    process: Callable[[Path], Photo],
    output: Path,
    overwrite: bool,
    also_read: Sequence[Path] = (),
) -> int:
    """Write the photos' results as one PDF, in natural order. The status is 1 if one is missing."""
    if is_among(output, [*sources, *also_read]):
        raise UnshadeError(f"{output} would overwrite an input; choose another name")
    if file_id(output) and not overwrite:  # It may hold other pages, so it does not count as done.
        raise UnshadeError(f"{output} exists; pass --overwrite to replace it")
    missing: list[Path] = []

    def attempt(source: Path) -> Page | None:
        try:
            return encode_page(process(source))
        except PHOTO_ERRORS as error:
            _report_failure(source, error)
            missing.append(source)
            return None

    ordered = sorted(sources, key=lambda source: natural_key(os.path.abspath(source)))
    with closing(_in_parallel(attempt, ordered)) as pages:
        write_pdf(filter(None, pages), output)
    count = len(sources) - len(missing)
    print(f"{count} page{'s' * (count > 1)} written" + f", {len(missing)} missing" * bool(missing))
    return int(bool(missing))


def _report_failure(source: Path, error: BaseException) -> None:
    cause = "not enough memory" if isinstance(error, MemoryError) else str(error)
    tqdm.write(one_line(f"{source}: {cause.removeprefix(f'{source}: ')}"), sys.stderr)


def _in_parallel(
    work: Callable[[Item], Result], items: Sequence[Item]
) -> Generator[Result, None, None]:
    """`map` with a progress bar, which keeps only a few results ahead of its consumer."""
    # One photo on each core overlaps decoding, the network and encoding with no hand-offs.
    threads = thread_count()
    workers = min(threads, len(items), MOST_WORKERS)
    pool = ThreadPoolExecutor(workers, initializer=limit_threads, initargs=(threads // workers,))

    def futures() -> Iterator[Future[Result]]:
        ahead: deque[Future[Result]] = deque()
        for item in items:
            ahead.append(pool.submit(work, item))
            if len(ahead) > 2 * workers:
                yield ahead.popleft()
        yield from ahead

    try:
        for future in tqdm(futures(), total=len(items), unit=" photos", leave=False, disable=None):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)
