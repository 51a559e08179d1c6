"""Programs written against a release keep working, and what it stored opens whole."""

import json
import shutil
from pathlib import Path

import pytest

import l2atlas
from l2atlas import paths
from l2atlas.experiments.findings import Result
from l2atlas.models.sm_classifiers import AnyPagesClassifier, HistogramClassifier
from l2atlas.observations import store
from l2atlas.pipeline.state.stored import sound_header
from l2atlas.plain import to_json
from tests.project import rules_run
from tests.release import surface
from tests.release.surface import EXAMPLE_DIE, accepts_calls, breaks, broken

HERE = Path(__file__).parent
# Of each release: the die whose models are kept, how many models there are, and their format.
STORED = {"0.1.0": (EXAMPLE_DIE, 15, 1), "0.2.0": ("h100-43e9fb34", 18, 2)}


@pytest.mark.parametrize("part", ["python_names", "flags", "config_keys", "stored_settings"])
def test_what_was_released_is_still_there(part):
    assert broken(part, getattr(surface, part)()) == []


@pytest.mark.parametrize("part", ["json_keys", "rules"])
def test_so_it_is_from_outside(project, part):
    assert broken(part, getattr(surface, part)(project)) == []


def test_a_break_would_be_seen():
    assert list(breaks({"a": {"b": {}}}, {"a": {}})) == ["/a/b"]
    assert list(breaks({"columns": ["a", "b"]}, {"columns": ["a", "c", "b"]}))
    assert accepts_calls(["a", "*b="], ["a=", "c=", "*b="])
    for now in (["b=", "a"], ["a", "*b"], ["a", "c", "*b="], ["*a", "*b="], ["a"]):
        assert not accepts_calls(["a", "*b="], now)


@pytest.mark.parametrize("die", [die for die, _, _ in STORED.values()])
def test_observations_of_format_1_open(die):
    files = sorted((paths.SHIPPED / die).rglob("*.parquet"))
    assert {sound_header(path).provenance.format_version for path in files} == {1}
    for observation in map(store.read, files):
        assert observation.columns.keys() == observation.header.column_types.keys()


@pytest.fixture(scope="module", params=sorted(surface.RELEASES))
def release(request):
    return request.param


@pytest.fixture(scope="module")
def released_results(release, tmp_path_factory):
    """The models of one die, and the tables of the map, as the release wrote them."""
    folder = tmp_path_factory.mktemp("release")
    shutil.unpack_archive(HERE / f"results-{release}.tar.xz", folder)
    return folder


def test_released_models_open_whole(release, released_results):
    _, count, version = STORED[release]
    models = list(released_results.glob("models/**/*.json"))
    assert len(models) == count
    for path in models:
        stored = json.loads(path.read_text())
        assert stored["format_version"] == version
        assert list(breaks(stored, json.loads(to_json(Result.load(path))))) == []


def test_released_classifiers_still_predict(released_results):
    (path,) = released_results.glob("models/*/default/sm_identity.json")
    saved = Result.load(path).findings.model
    known = HistogramClassifier.from_plain(saved["histograms"])
    anywhere = AnyPagesClassifier.from_plain(saved["any_pages"])
    assert known.predict(known.counts).tolist() == known.sms.tolist()
    assert anywhere.predict(anywhere.quarters).tolist() == anywhere.sms.tolist()


def test_released_results_load_as_data_frames(release, released_results):
    loaded, (die, _, _) = l2atlas.load(released_results), STORED[release]
    assert loaded.latency(die).shape == (132, 80)
    assert die in set(loaded.summary["device"]) & set(loaded.claims["device"])


def test_a_folder_that_a_release_measured_starts_no_probe(project):
    """With its receipts, and Snakemake's record of the commands that made them."""
    shutil.unpack_archive(HERE / "measured-0.1.0.tar.xz", project.folder)
    before = project.raw()
    assert set(rules_run(project.snakemake("survey", gpu={}))) == {"analyse_map", "survey"}
    assert project.raw() == before != {}
