import os
import shutil
from collections import Counter
from dataclasses import replace

import cv2
import datasets
import numpy as np
import pytest
from made import distance, encoded, pairs, paving, photo, save, sintel

from intrinsicgan.training import data as intrinsic_data
from shadowgan.training import data
from shadowgan.training.presets import PRESETS
from shadowgan.training.task import ShadowTask
from unshade import DataError
from unshade.data.cache import Example, cache_records, split_by_scene
from unshade.data.sources import DataSource, Record


def shadow_records(text, split="train"):
    return list(data.records(DataSource.parse(str(text), data.KEYS), split))


def layer_records(text, split="train"):
    kind, records = intrinsic_data.records(DataSource.parse(str(text), intrinsic_data.KEYS), split)
    return kind, list(records)


def test_pairs_match_by_name_not_by_order(tmp_path):
    for name, seed in (("a", 0), ("a_b", 1)):  # With suffixes, the targets sort the other way.
        save(tmp_path / "shadow" / f"{name}.PNG", photo(seed=seed))
        save(tmp_path / "shadow_free" / f"{name}_no_shadow.png", photo(seed=seed))
    (tmp_path / "shadow" / "Thumbs.db").write_text("litter")
    assert [distance(*r.decode().values()) for r in shadow_records(tmp_path)] == [0, 0]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.unlink(), r"1\.png has no match"),
        (lambda path: path.write_text("no"), r"1_no_shadow\.png: not an image"),
        (lambda path: save(path, photo(9, 9)), r"1_no_shadow\.png is 9x9"),
        (lambda path: save(path.with_suffix(".jpg"), photo()), "have the same name"),
    ],
)
def test_a_bad_pair_is_named_before_training(tmp_path, damage, cause):
    damage(pairs(tmp_path / "d") / "train/shadow_free/1_no_shadow.png")
    with pytest.raises(DataError, match=cause):
        ShadowTask(PRESETS["default"], [str(tmp_path / "d")], tmp_path / "cache")


def test_istd_and_its_corrected_targets(tmp_path):
    lit, shaded, matte = paving()
    ramp = np.linspace(0.6, 1.2, 160)[:, None]
    lit, shaded = (lit * ramp).astype(np.uint8), (shaded * ramp).astype(np.uint8)
    images = {
        "A": shaded,
        "B": np.uint8(255 * (matte > 0)),
        "C": np.uint8(lit * 0.8 + 9),
        "C_fixed_ours": lit,
    }
    for folder, pixels in images.items():
        save(tmp_path / "ISTD_Dataset/train" / f"train_{folder}" / "7-1.png", pixels)
    (plain,), (official,) = shadow_records(tmp_path), shadow_records(f"{tmp_path},targets=official")
    assert plain.scene == "7" and distance(official.pixels("target"), lit) == 0
    files = plain.decode()
    assert distance(files["target"], lit) > 10
    assert distance(cv2.transform(files["target"] / 255, data.fit_target(**files)) * 255, lit) < 1


def test_parquet_with_other_column_names(tmp_path):
    row = {"x": {"bytes": encoded(photo(), "PNG")}, "y": {"bytes": encoded(photo(seed=1), "PNG")}}
    table = datasets.Dataset.from_list(
        [row], datasets.Features(dict.fromkeys(row, datasets.Image()))
    )
    table.to_parquet(tmp_path / "train.parquet")
    for location in (tmp_path, tmp_path / "train.parquet"):
        (record,) = shadow_records(f"{location},image=x,target=y")
        assert distance(record.pixels("target"), photo(seed=1)) == 0
    with pytest.raises(DataError, match="no column 'image'"):
        shadow_records(tmp_path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("./nope", "no such"), ("a/b,weight=0", "weight"), ("a/b,wieght=1", "wieght")],
)
def test_a_bad_source_is_named(text, cause):
    with pytest.raises(DataError, match=cause):
        shadow_records(text)


def test_sources_mix_by_weight_and_scenes_stay_whole(tmp_path):
    one, two = pairs(tmp_path / "one", 8), pairs(tmp_path / "two", 2)
    for index in range(4):  # Two photos of each of four scenes.
        targets = one / "train/shadow_free"
        shutil.copy(targets / f"{index}_no_shadow.png", targets / f"{index + 4}_no_shadow.png")
    task = ShadowTask(PRESETS["default"], [f"{one},weight=3", str(two)], tmp_path / "cache")
    assert len(task.pools[0].held_out) == 2 and len({e.scene for e in task.pools[0].held_out}) == 1
    rng = np.random.default_rng(0)
    drawn = Counter(task.draw(rng, "pairs")[0].source.label for _ in range(2000))
    assert drawn["one"] == pytest.approx(1500, abs=70)


@pytest.mark.parametrize(
    ("scenes", "share", "held"),
    [(1, None, 0), (2, None, 1), (10, None, 3), (36, None, 8), (462, None, 18), (36, 0.01, 1)],
)
def test_a_small_set_holds_out_enough_to_decide_by(scenes, share, held):
    examples = [Example(str(n), str(n), {}) for n in range(scenes)]
    assert [*map(len, split_by_scene(examples, share))] == [scenes - held, held]


def test_istd_in_a_table_is_split_by_scene(tmp_path):
    rows = [
        {"filename": f"{n // 4}-{n % 4}.png"}
        | {role: {"bytes": encoded(photo(8, 8, n), "PNG")} for role in ("image", "target")}
        for n in range(16)
    ]
    datasets.Dataset.from_list(rows).to_parquet(table := tmp_path / "ISTD.parquet")
    (pool,) = ShadowTask(PRESETS["default"], [str(table)], tmp_path / "cache").pools
    assert len(pool.held_out) == 4 and len({x.name[0] for x in pool.held_out}) == 1
    began_earlier = replace(PRESETS["default"], legacy=True, validation=0.04)
    assert len(ShadowTask(began_earlier, [str(table)], tmp_path / "cache").pools[0].held_out) == 1


def test_the_cache_survives_a_system_that_replaces_no_file_in_use(tmp_path, monkeypatch):
    rename, renamed = os.replace, []

    def as_on_windows(partial, path):
        renamed.append(path)
        if path.exists():
            raise PermissionError(13, "Access is denied")
        rename(partial, path)

    monkeypatch.setattr(os, "replace", as_on_windows)
    monkeypatch.setattr("unshade.data.cache.usable_cores", lambda: 8)
    records = [Record(str(n), {"target": encoded(photo(), "PNG")}) for n in range(16)]
    assert len(cache_records(records, tmp_path, 512)) == 16 and len(renamed) == 2
    next(tmp_path.glob("*.size")).unlink()  # As if another run were halfway through.
    assert distance(cache_records(records, tmp_path, 512)[0]["target"], photo()) == 0


def test_sintel_in_each_layout(tmp_path):
    extras = sintel(tmp_path / "extras", "albedo_noshadingtextures")
    shutil.rmtree(extras / "shading" / "cave_4")
    for location in (extras, shutil.make_archive(tmp_path / "extras", "zip", tmp_path, "extras")):
        kind, records = layer_records(location)
        assert kind == "sintel" and len(records) == 6
        assert [r.files["shading"].name for r in records[:2]] == ["out_9.png", "out_10.png"]
    flow = sintel(tmp_path / "flow" / "training")
    shutil.copytree(flow / "albedo", flow / "clean")
    shutil.rmtree(flow / "shading")
    assert intrinsic_data.truth(layer_records(flow.parent)[1][0].decode()).shading.min() == 1


def test_short_names_stand_for_hub_mirrors(tmp_path, monkeypatch):
    archive, asked = shutil.make_archive(tmp_path / "s", "zip", sintel(tmp_path / "s")), []

    def download(repo, file, **options):
        asked.append((repo, options["revision"]))
        return archive

    monkeypatch.setattr("unshade.data.sources.hf_hub_download", download)
    assert len(layer_records("sintel,revision=v1")[1]) == 8
    assert asked == [("KevinConnorLee/Sintel", "v1")]
    istd = data.resolve(DataSource.parse("ISTD+,image=a", data.KEYS))
    assert istd == DataSource("Donghyun99/ISTD", {"targets": "fitted", "image": "a"})


@pytest.mark.parametrize("by", ["scene", "image"])
def test_the_two_folds_mirror_each_other(tmp_path, by):
    def names(fold, split):
        return {r.name for r in layer_records(f"{tmp_path},fold={fold},by={by}", split)[1]}

    sintel(tmp_path)
    assert names(1, "train") == names(2, "test") and len(names(1, "train") | names(1, "test")) == 8
    assert len(names(1, "train")) == len(names(1, "test")) == 4
    if by == "scene":
        assert {name.split("/")[0] for name in names(1, "train")} == {"alley_1", "market_2"}


def test_mit_test_objects_never_train(tmp_path):
    for name in ("apple", "deer"):
        for stem in ("diffuse", "reflectance", "shading", "mask"):
            save(tmp_path / name / f"{stem}.png", photo())
    assert [[r.name for r in layer_records(tmp_path, s)[1]] for s in ("train", "test")] == [
        ["apple"],
        ["deer"],
    ]


def test_real_layouts(shared):
    assert (
        sum(len(shadow_records(shared / "srd-sample", split)) for split in ("train", "test")) == 19
    )
    assert len(shadow_records(shared / "srd-small", "test")) == 408
    assert layer_records(shared / "sintel-flow-release")[0] == "sintel"
