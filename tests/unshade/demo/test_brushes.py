from unittest import mock

import gradio as gr
import pytest
from made import photo, save

from shadowgan.demo import MAX_BRUSH_POINTS, ShadowTab
from unshade.demo.jobs import job


@pytest.fixture
def upload(workspace):
    return {"path": str(save(workspace.new_folder() / "a.bmp", photo(100, 200)))}


def stroke(tool, *points):
    return {"tool": tool, "width": 0.05, "points": points}


def test_only_remove_strokes_become_the_hint(workspace, upload, remover):
    model = mock.Mock(wraps=remover)
    preview = job(ShadowTab(model, workspace).preview)
    strokes = [stroke("remove", (0.25, 0.5), (0.5, 0.5)), stroke("keep", (0.75, 0.5))]
    preview(upload, {"strokes": strokes}, overlay=False)
    hint = model.light_field.call_args.kwargs["hint"]
    assert hint.shape == (100, 200) and hint[46:55, 50:101].all()
    hint[44:57, 44:107] = 0
    assert not hint.any()

    preview(upload, {"strokes": [*strokes, stroke("keep", (0, 0))], "strength": 0.5}, overlay=False)
    assert model.light_field.call_count == 1


def test_too_many_points_are_refused(workspace, upload, remover):
    strokes = [stroke("keep", *[(0, 0)] * (MAX_BRUSH_POINTS + 1))]
    with pytest.raises(gr.Error, match="undo the last stroke"):
        job(ShadowTab(remover, workspace).preview)(upload, {"strokes": strokes}, overlay=False)
