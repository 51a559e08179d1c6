"""The probes of topology and sm_identity on the synthetic GPU, through to their saved models."""

import json
from dataclasses import replace

import numpy as np
import pytest

from l2atlas.arrays import select_rows
from l2atlas.config import load_config, probe_settings
from l2atlas.errors import NotSupportedError
from l2atlas.experiments import load_part
from l2atlas.experiments.findings import Result
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.observations import store
from l2atlas.pipeline.jobs.analyse import analyse_die
from tests.experiment_runs import figure_names
from tests.project import Project

CONFIG = load_config({"preset": "quick", "map": {"lines": 128}, "topology": {"lines": 32}})

IN_A_NEW_PROCESS = """
import pickle, sys
pickle.load = pickle.loads = None
from pathlib import Path
from l2atlas.experiments.findings import Result
from l2atlas.models.sm_classifiers import AnyPagesClassifier, HistogramClassifier
saved = Result.load(Path(sys.argv[1])).findings.model
known = HistogramClassifier.from_plain(saved["histograms"])
anywhere = AnyPagesClassifier.from_plain(saved["any_pages"])
print([known.predict(known.counts).tolist(), anywhere.predict(anywhere.quarters).tolist()])
"""


def measure(project, experiment, **gpu):
    project.probe(experiment, probe_settings(CONFIG, experiment), "quick", gpu=gpu)
    return analyse_die(experiment, getattr(CONFIG, experiment).analysis, 0, list(project.raw()))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """With gaps in %smid, and turns that have to be repeated."""
    project = Project(tmp_path_factory.mktemp("identity") / "project")
    measure(project, "sm_identity", migrate=0.05).save(project.folder / "model.json")
    return project


def reanalysed(project, change):
    (observation,) = map(store.read, project.raw())
    observations = {"sm_identity": [replace(observation, columns=change(observation.columns))]}
    job = AnalysisJob("sm_identity", observations, CONFIG.sm_identity.analysis, 0)
    return load_part("sm_identity", "analysis").analyse(job)


def test_histograms_distinguish_the_sms_that_means_cannot(trained):
    result = Result.load(trained.folder / "model.json")
    found = result.findings
    assert found.value("sm_accuracy") == found.value("sm_accuracy_other_pages") == 1
    assert found.value("sm_wrong_if_sure") == 0
    forest = next(row for row in found.tables["accuracy"] if row["method"] == "forest")
    assert forest["sm"] < 0.8
    assert forest["tpc"] == forest["partition"] == 1
    assert found.value("sm_accuracy_shuffled") < 0.4
    assert found.value("sm_chance") == pytest.approx(1 / 12)
    assert figure_names(result) == ["accuracy", "siblings"]


def test_saved_models_load_in_a_new_process_without_pickle(trained):
    answers = json.loads(trained.python("-c", IN_A_NEW_PROCESS, "model.json").stdout)
    assert answers == [[0, 1, 2, 3, 4, 5, 8, 9, 10, 11, 12, 13]] * 2


def test_smid_reaches_no_feature(trained):
    def swap_labels_of_the_tests(rows):
        return rows | {"sm": np.where(rows["part"] == "training", rows["sm"], rows["sm"] ^ 1)}

    found = reanalysed(trained, swap_labels_of_the_tests)
    assert found.value("sm_accuracy") == found.value("sm_accuracy_other_pages") == 0
    assert found.value("sm_accuracy_tpc") == 1


def test_an_sm_whose_training_turns_all_stayed_bad_counts_as_missed(trained):
    def drop(rows):
        return select_rows(rows, (rows["part"] != "training") | (rows["sm"] != 13))

    assert reanalysed(trained, drop).value("sm_accuracy") == pytest.approx(11 / 12)


def test_a_test_whose_probes_were_all_disturbed_has_no_score(trained):
    found = reanalysed(trained, lambda rows: select_rows(rows, rows["part"] != "other_pages"))
    assert (found.value("sm_accuracy"), found.value("sm_accuracy_other_pages")) == (1, None)


def test_training_that_was_disturbed_throughout_is_not_supported(trained):
    with pytest.raises(NotSupportedError, match="quarters"):
        reanalysed(trained, lambda rows: select_rows(rows, rows["kind"] != "quarters"))


def test_without_ipc_only_other_pages_are_scored(project):
    found = measure(project, "sm_identity", lacks="ipc").findings
    assert found.value("sm_accuracy") is None
    assert found.value("sm_accuracy_other_pages") == 1
    assert found.value("sm_identity_clock_spread") is None
    assert "no CUDA IPC" in found.statements[0]


def test_the_clock_spread_is_of_the_histograms_whatever_is_timed_after_them(project):
    # Each process times its histograms first, a launch for each shot.
    shots = CONFIG.sm_identity.histograms.shots.training
    found = measure(project, "sm_identity", clock_steps=[(shots, 10**6, 1.01)]).findings
    assert found.value("sm_identity_clock_spread") < 0.001
    assert "ranged from 1500 to 1515 MHz" in found.statements[-1]


def test_an_exclusive_compute_mode_is_recorded_as_unsupported(project):
    assert "compute mode" in measure(project, "sm_identity", lacks="sharing").unsupported


@pytest.mark.parametrize(("lacks", "gpcs"), [(None, 2), ("clusters", None)])
def test_topology_reads_the_gpcs_where_there_are_clusters(project, lacks, gpcs):
    measure(project, "map")
    found = measure(project, "topology", lacks=lacks, migrate=0.1).findings
    assert (found.value("gpcs"), found.value("counter_groups")) == (gpcs, 2)
    assert found.value("tpc_accuracy") == 1
