"""What a release stored opens whole."""

import json
import shutil
from pathlib import Path

import pytest

import l2atlas
from l2atlas import paths
from l2atlas.config import load_config, probe_settings, seeds
from l2atlas.experiments.findings import Result
from l2atlas.models.sm_classifiers import AnyPagesClassifier, HistogramClassifier
from l2atlas.observations import store
from l2atlas.pipeline.state.stored import sound_header
from l2atlas.plain import to_plain
from tests.project import rules_run

HERE = Path(__file__).parent
# Of each release: the die whose models are kept, how many models there are, and their format.
STORED = {"0.1.0": ("h100-3dcaa27d", 15, 1), "0.2.0": ("h100-43e9fb34", 18, 2)}


@pytest.mark.parametrize("die", [die for die, _, _ in STORED.values()])
def test_observations_of_format_1_open(die):
    files = sorted((paths.SHIPPED / die).rglob("*.parquet"))
    assert {sound_header(path).provenance.format_version for path in files} == {1}
    for observation in map(store.read, files):
        assert observation.columns.keys() == observation.header.column_types.keys()


@pytest.fixture(scope="module", params=STORED)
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
        assert to_plain(Result.load(path)).items() >= stored.items()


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


def test_the_default_settings_are_those_of_the_last_release():
    """If they differed, every user's GPU would be measured again."""
    config = load_config()
    for path in (paths.SHIPPED / STORED["0.2.0"][0]).rglob("*.parquet"):
        provenance = store.peek(path)
        assert provenance.settings == probe_settings(config, provenance.experiment)
        assert provenance.seed == seeds()["probe"]
