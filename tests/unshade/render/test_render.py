import zipfile

import datasets
import numpy as np
import pytest
from made import pairs, sintel
from PIL import Image
from pyarrow import parquet

from intrinsicgan.cli import main as intrinsicgan
from intrinsicgan.training.presets import PRESETS as INTRINSIC_PRESETS
from intrinsicgan.training.task import IntrinsicTask
from shadowgan.training.presets import PRESETS as SHADOW_PRESETS
from shadowgan.training.task import ShadowTask
from unshade.photo.color import decode
from unshade.photo.read import read_photo
from unshade.render import furniture
from unshade.render.geometry import Scene, box
from unshade.render.trace import trace
from unshade.synthesis.paint import FLOOR, PROPS


@pytest.fixture
def room(tmp_path):
    (tmp_path / "wall.obj").write_text("v -9 -9 3\nv 9 -9 3\nv 0 9 3\nf 1 2 3\n")
    (tmp_path / "room.xml").write_text(
        '<scene><shape type="obj"><string name="filename" value="wall.obj"/>'
        '<ref id="a"/></shape></scene>'
    )
    return tmp_path / "room.xml"


@pytest.fixture
def library(tmp_path):
    """One piece: a red crate, 2 m wide and 1 m high and deep."""
    points, triangles = box((7, 7, 7))
    lines = ["mtllib crate.mtl", "usemtl red", *(f"v {x} {y} {z}" for x, y, z in points)]
    lines += [f"vt {i % 2 / 2} 0.5" for i in range(len(points))]
    lines += ["f " + " ".join(f"{i}/{i}" for i in corners) for corners in triangles + 1]
    facts = {
        "model": "/a/crate.obj",
        "category": "Exterior",
        "width": 200,
        "height": 100,
        "depth": 100,
    }
    with zipfile.ZipFile(path := tmp_path / "things.sh3f", "w") as archive:
        archive.writestr(furniture.CATALOGUE, "".join(f"{k}#1={x}\r\n" for k, x in facts.items()))
        archive.writestr("a/crate.obj", "\n".join(lines))
        archive.writestr("a/crate.mtl", "newmtl red\nmap_Kd red.png\n")
        with archive.open("a/red.png", "w") as file:
            Image.new("RGB", (4, 4), (200, 10, 10)).save(file, "PNG")
    return path


@pytest.mark.slow
def test_renders_are_seeded_exact_and_trainable(tmp_path, room):
    tables = []
    for name in ("a", "b"):
        options = ["--count", "8", "--size", "48", "--rooms", str(room)]
        assert intrinsicgan(["render", "-o", str(tmp_path / name), *options]) == 0
        tables.append(datasets.load_dataset(str(tmp_path / name), split="train").data.to_pylist())
    assert tables[0] == tables[1] and len(tables[0]) == 8
    for row in tables[0]:
        image, albedo, shading = (
            read_photo(row[k]["bytes"]).pixels for k in ("image", "albedo", "shading")
        )
        assert (
            image.std() > 1
            and np.abs(albedo / 65535 * shading / 65535 - decode(image)).max() < 0.005
        )

    sources = [
        str(tmp_path / "a"),
        str(pairs(tmp_path / "twins")),
        str(sintel(tmp_path / "sintel")),
    ]
    task = IntrinsicTask(INTRINSIC_PRESETS["default"], sources, tmp_path / "cache")
    samples = task.samples([np.random.default_rng(seed) for seed in range(30)], 32)
    assert len(samples) == 30 and any(sample.twin for sample in samples)
    for sample in samples:
        product = (sample.albedo * sample.shading) ** (1 / sample.power)
        assert np.abs((product - decode(sample.image)) * sample.known).max() < 0.01


def test_a_model_keeps_its_size_and_colour_and_casts_a_shadow(library):
    (prop,) = furniture.load(*furniture.catalogue(library))
    assert np.allclose([prop.part[0].min(0), prop.part[0].max(0)], [(-1, 0, -0.5), (1, 1, 0.5)])
    scene = Scene((0, 8, 3), (0, 0, 0), sun=(1, -1, 0), open_air=True, props=[(prop, 5)])
    scene.add(FLOOR, box((30, 0.1, 30), (0, -0.05, 0)))
    found = trace(np.random.default_rng(1), scene, 160)
    crate = found["surfaces"][..., 2] == PROPS + 5
    assert crate[80, 80] and (found["colours"][crate] == (200, 10, 10)).all()
    assert not found["colours"][~crate].any()
    sun, sunlit = found["lights"][..., 0].astype(float), found["sunlit"][..., 0]
    shadow = sun < 0.5 * sunlit
    assert shadow[:, 80:].sum() > 20 and not shadow[:, :80].any() and not shadow[crate].any()
    assert np.ptp(sunlit[~crate]) < 20 and np.allclose(sun[:, :8], sunlit[:, :8], rtol=0.01)


@pytest.mark.slow
def test_furnished_renders_teach_both_models(tmp_path, library):
    renders, options = tmp_path / "renders", ["--count", "13", "--size", "48"]
    assert intrinsicgan(["render", "-o", str(renders), *options, "--furniture", str(library)]) == 0
    assert intrinsicgan(["render", "-o", str(renders), *options]) == 1
    task = IntrinsicTask(INTRINSIC_PRESETS["default"], [str(renders)], tmp_path / "cache")
    assert sum(example["colours"].any() for example in task.pools[0].train) >= 5

    sources = [str(pairs(tmp_path / "pairs")), f"{renders},kind=renders"]
    task = ShadowTask(SHADOW_PRESETS["default"], sources, tmp_path / "cache")
    made = [task.mixer(np.random.default_rng(seed), 32)._traced() for seed in range(40)]
    lifts = np.array([(target - image).mean() for image, target in made])
    assert lifts.min() >= 0 and (lifts > 0.003).mean() > 0.3


def test_a_shard_that_lacks_a_column_is_rendered_again(tmp_path):
    command = ["render", "-o", str(tmp_path), "--count", "1", "--size", "32"]
    assert intrinsicgan(command) == 0
    (shard,) = tmp_path.glob("data/*")
    whole = parquet.read_table(shard)
    parquet.write_table(whole.drop_columns("sunlit"), shard)
    assert intrinsicgan(command) == 0 and parquet.read_table(shard) == whole
    parquet.write_table(whole.replace_schema_metadata(), shard)
    assert intrinsicgan(command) == 0 and parquet.read_schema(shard).metadata


def test_shards_from_other_rooms_are_never_reused(tmp_path, room, capsys):
    command = ["render", "-o", str(tmp_path), "--count", "1", "--size", "32", "--rooms", str(room)]
    assert intrinsicgan(command) == 0
    (shard,) = tmp_path.glob("data/*")
    written = shard.stat().st_mtime_ns
    assert intrinsicgan(command) == 0 and intrinsicgan(command[:-2]) == 1
    (tmp_path / "wall.obj").write_text("v -9 -9 5\nv 9 -9 5\nv 0 9 5\nf 1 2 3\n")
    assert intrinsicgan(command) == 1 and shard.stat().st_mtime_ns == written
    assert capsys.readouterr().err.count("other settings or files") == 2


def test_a_file_that_is_no_library_is_named(tmp_path, capsys):
    (tmp_path / "notes.sh3f").write_text("notes")
    options = ["--count", "2", "--size", "32", "--furniture", str(tmp_path / "notes.sh3f")]
    assert intrinsicgan(["render", "-o", str(tmp_path / "out"), *options]) == 1
    assert "notes.sh3f is not a furniture library" in capsys.readouterr().err
