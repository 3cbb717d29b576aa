"""The manual's snippets run."""

import argparse
import re
import shlex
import sys

import numpy as np
import pytest
from hub_stand_in import Hub
from made import ROOT, pairs, photo, python, save, sintel

import train
from intrinsicgan.cli import main as intrinsicgan
from shadowgan.cli import main as shadowgan

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True) for line in lines if line]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in ("photo.jpg", "room.jpg", "photos/a.jpg"):
        save(tmp_path / name, photo())
    save(tmp_path / "mask.png", np.tri(120, 160, dtype=bool))
    pairs(tmp_path / "pairs", 1)
    sintel(tmp_path / "sintel", scenes=["a"])
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_python_snippets(folder, app):
    code = "\n".join(block for page in PAGES for block in blocks(page, "python"))
    with Hub(folder / "hf") as hub:
        done = python("-c", code.replace("http://127.0.0.1:7860", app.url), cwd=folder, env=hub.env)
        hub.shutdown()
    assert done.returncode == 0, done.stderr
    assert (folder / "clean.jpg").exists() and hub.repos


def test_the_command_line_page(folder):
    lines = commands(ROOT / "docs/cli.md")
    mains = {"shadowgan": shadowgan, "intrinsicgan": intrinsicgan}
    assert lines and [mains[name](arguments) for name, *arguments in lines] == [0] * len(lines)


def test_training_commands_parse(monkeypatch):
    monkeypatch.setattr(train, "run_command", argparse.ArgumentParser.parse_args)
    lines = [line for page in PAGES for line in commands(page) if "train.py" in line]
    assert lines
    for line in lines:
        monkeypatch.setattr(sys, "argv", line[line.index("train.py") :])
        assert train.main().run


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
