"""The demo's private folder. Uploads and results live here, and not for long."""

import functools
import os
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from unshade.errors import UnshadeError

Result = TypeVar("Result")
CACHED_PHOTOS = 8


class ExpiredError(UnshadeError):
    """A file was swept, or belongs to an earlier run of the server."""


class Workspace:
    def __init__(self, minutes: float) -> None:
        parent = os.environ.get("GRADIO_TEMP_DIR")
        if parent:
            os.makedirs(parent, exist_ok=True)
        self._directory = tempfile.TemporaryDirectory(prefix="unshade-", dir=parent)
        self.root, self.minutes = Path(self._directory.name).resolve(), minutes
        self._cache_clearers: list[Callable[[], None]] = []
        # Gradio's own clean-up misses uploads that no event used, and files that handlers made.
        os.environ["GRADIO_TEMP_DIR"] = str(self.root)
        threading.Thread(target=self._keep_sweeping, daemon=True).start()

    def new_folder(self) -> Path:
        """A folder whose name no other visitor can guess."""
        folder = self.root / os.urandom(16).hex()
        folder.mkdir()
        return folder

    def find(self, name: str) -> Path:
        """The file that a visitor names, which must be in the workspace."""
        with suppress(OSError, ValueError):
            path = Path(name).resolve()
            if path.is_relative_to(self.root) and path.is_file():
                return path
        raise ExpiredError(
            f"The server no longer has that file: it keeps files for {self.minutes:g} minutes, "
            "and not past a restart. Send the photo again."
        )

    def cached(
        self, function: Callable[..., Result], count: int = CACHED_PHOTOS
    ) -> Callable[..., Result]:
        """`function` with its last `count` results kept, until any file is swept."""
        remembering = functools.lru_cache(count)(function)
        self._cache_clearers.append(remembering.cache_clear)
        return remembering

    def sweep(self, before: float) -> None:
        """Delete what was last changed `before` that time, and forget what was made from it."""
        for parent, folders, files in os.walk(self.root, topdown=False):
            for path in (Path(parent, name) for name in (*files, *folders)):
                with suppress(OSError):  # Gone already, or a folder that is still in use.
                    if path.stat().st_mtime < before:
                        path.rmdir() if path.is_dir() else path.unlink()
                        for clear in self._cache_clearers:
                            clear()

    def _keep_sweeping(self) -> None:
        seconds = 60 * self.minutes
        pause = seconds / 20
        while True:
            time.sleep(pause)
            self.sweep(before=time.time() - seconds + pause)
