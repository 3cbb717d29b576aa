"""The demo's private folder. Uploads and results live here, and not for long."""

import os
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path


class Workspace:
    def __init__(self, minutes: float) -> None:
        parent = os.environ.get("GRADIO_TEMP_DIR")
        if parent:
            os.makedirs(parent, exist_ok=True)
        self._directory = tempfile.TemporaryDirectory(prefix="unshade-", dir=parent)
        self.root, self.seconds = Path(self._directory.name).resolve(), 60 * minutes
        # Gradio's own clean-up misses uploads that no event used, and files that handlers made.
        os.environ["GRADIO_TEMP_DIR"] = str(self.root)
        threading.Thread(target=self._keep_sweeping, daemon=True).start()

    def new_folder(self) -> Path:
        """A folder whose name no other visitor can guess."""
        folder = self.root / os.urandom(16).hex()
        folder.mkdir()
        return folder

    def _keep_sweeping(self) -> None:
        pause = self.seconds / 20
        while True:
            time.sleep(pause)
            oldest = time.time() - self.seconds + pause
            for parent, folders, files in os.walk(self.root, topdown=False):
                for path in (Path(parent, name) for name in (*files, *folders)):
                    with suppress(OSError):  # Gone already, or a folder that is still in use.
                        if path.stat().st_mtime < oldest:
                            path.rmdir() if path.is_dir() else path.unlink()
