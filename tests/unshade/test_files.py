from made import python

from unshade.files import atomic, clear_partials


def test_a_killed_writers_partial_is_cleared_and_a_live_one_is_not(tmp_path):
    script = """
import os, pathlib, sys
from unshade.files import atomic
with atomic(pathlib.Path(sys.argv[1])) as partial:
    partial.write_text("half")
    os._exit(1)
"""
    python("-c", script, tmp_path / "a")
    (left,) = tmp_path.iterdir()
    (tmp_path / ".download.partial").touch()
    with atomic(tmp_path / "b") as partial:
        partial.write_text("whole")
        clear_partials(tmp_path)
        assert partial.exists() and not left.exists()
    assert sorted(path.name for path in tmp_path.iterdir()) == [".download.partial", "b"]
