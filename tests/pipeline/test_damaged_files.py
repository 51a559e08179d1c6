"""Unsound files are named by `verify`, and named and skipped by the workflow."""

import json
from dataclasses import replace

import numpy as np
import pytest

from l2atlas.errors import InputError
from l2atlas.experiments import describe
from l2atlas.observations import catalog, store
from l2atlas.pipeline.state.request import Request
from l2atlas.pipeline.state.stored import Stored, sound_header
from tests.planted import partitioned_die
from tests.stored_maps import save_map

DIE = partitioned_die(sms=8, slices=4)


def test_each_kind_is_named_and_the_rest_is_analysed(project):
    raw = project.folder / "results/raw"
    sound, truncated, altered = (save_map(raw, DIE, number, lines=64) for number in range(3))
    truncated.write_bytes(truncated.read_bytes()[:-500])
    content = bytearray(altered.read_bytes())
    content[100] ^= 1
    altered.write_bytes(content)
    newer = save_map(raw, DIE, 3, format_version=2)
    provenance = store.read_header(sound).provenance
    other_columns = store.save(raw, provenance, {"x": np.arange(3)}, {"x": "int8"})
    marked_up = save_map(raw, DIE, 4).rename(raw / "<b>.parquet")
    wordy = replace(provenance, device=replace(provenance.device, l2_bytes="fifty"))
    text_for_size = store.save(raw, wordy, store.read(sound).columns, describe("map").columns)
    causes = {
        marked_up.name: "rename it",
        text_for_size.name: "l2_bytes",
        truncated.name: "truncated",
        altered.name: "checksum",
        newer.name: "upgrade l2atlas",
        other_columns.name: "columns",
    }

    verified = json.loads(project.l2atlas("verify", "--json", fails=True).stdout)
    problems = {row["file"].rpartition("/")[2]: row["problem"] for row in verified["problems"]}
    assert (verified["sound"], problems.keys()) == (1, causes.keys())
    assert all(cause in problems[name] for name, cause in causes.items())
    assert "does not exist" in project.l2atlas("verify", "nowhere", fails=True).stdout

    said = project.snakemake("survey").stdout
    assert all(name in said for name in causes)
    assert [row["device"] for row in project.table("coverage.csv")] == ["synthetic-00000000"]


@pytest.mark.parametrize("damage", [lambda content: content[:-500], lambda content: content[9:]])
@pytest.mark.parametrize(("day", "outdated"), [(1, False), (3, True)])
def test_only_damage_to_the_newest_observation_makes_it_due(
    tmp_path, monkeypatch, damage, day, outdated
):
    monkeypatch.chdir(tmp_path)
    sound = store.read_header(save_map(catalog.RAW, DIE, 0, lines=16, day=2)).provenance
    damaged = save_map(catalog.RAW, DIE, 0, lines=16, day=day)
    damaged.write_bytes(damage(damaged.read_bytes()))
    request = Request(sound.run, sound.seed, {"map": sound.settings}, {"map": 1})
    assert request.met_by(Stored(False, []), catalog.Key.of(sound)) != outdated


def test_any_flipped_bit_or_cut_is_caught(tmp_path):
    path = save_map(tmp_path, DIE, 0, lines=16)
    sound = path.read_bytes()
    rng = np.random.default_rng(0)
    for position in rng.integers(len(sound), size=300):
        flipped = bytearray(sound)
        flipped[position] ^= 1 << rng.integers(8)
        for content in (flipped, sound[:position]):
            path.write_bytes(content)
            store.peek(path)
            with pytest.raises(InputError, match=path.name):
                sound_header(path)
