from dataclasses import replace

import numpy as np

from l2atlas import paths
from l2atlas.experiments.shared.plotting import FigureJob
from l2atlas.experiments.slice_hash.figures import draw
from l2atlas.experiments.slice_hash.scoring import hits
from l2atlas.gpu.devices import visible_devices
from l2atlas.gpu.exclusive import exclusive_gpu
from l2atlas.models.hashes.hash_fitting import fit_hash
from l2atlas.models.hashes.slice_hash import SliceHash
from l2atlas.observations import store
from tests.experiment_runs import figure_names, run, said
from tests.planted_hash import plant_in, planted_hash, scattered_pages

SMALL = {"training_pages": 12, "test_pages": 32, "serial_lines": 240, "map_trials": 2}


def run_experiment(folder):
    with exclusive_gpu(visible_devices()[0]) as gpu:
        return run("slice_hash", gpu, folder, **SMALL)


def test_a_planted_hash_is_found_scored_and_saved(fake_gpu, tmp_path):
    machine = fake_gpu(slices=12)
    plant_in(machine, planted_hash(3, 13, 4, 12))
    result = run_experiment(tmp_path)
    value, model = result.findings.value, result.findings.model
    assert (value("slice_hash_modulus"), value("slice_hash_slices")) == (3, 12)
    assert value("slice_hash_accuracy") == value("buffer_map_by_hash_accuracy") == 1
    assert value("slice_hash_accuracy_shuffled") < 0.4
    assert 16 <= value("slice_hash_lines_per_page") <= value("slice_hash_most_lines_per_page") <= 64
    assert value("buffer_map_by_hash_seconds_per_gib") > 0
    assert "240 of 240" in said(result)
    assert figure_names(result) == ["hash"]
    (plot,) = draw(FigureJob([replace(result, disturbed="It was shared.")], None))
    assert plot.figure.axes[0].get_title("left").endswith("disturbed)")

    # Under some key, the saved table and latencies together are those of a new page.
    saved = SliceHash.from_plain(model["hash"])
    offsets = np.arange(0, saved.page_bytes, 128)
    planted = machine.die.cycles["atomic"][:, machine.memory.slice_of((77 << 20) + offsets)]
    by_key = np.array(model["cycles"]["atomic"])[:, saved.under_every_key(offsets).T]
    assert np.abs(by_key - planted[:, None]).max(axis=(0, 2)).min() < 0.2
    assert model["partition_of_slice"] == sorted(model["partition_of_slice"])


def test_a_hash_that_does_not_carry_over_to_other_pages_scores_badly(fake_gpu, tmp_path):
    machine = fake_gpu(slices=12)
    first, later = planted_hash(3, 13, 4, 12), planted_hash(5, 13, 4, 12, seed=1)
    plant_in(machine, lambda at: np.where(at >> 32 == 0, first(at), later(at)))
    result = run_experiment(tmp_path)
    assert result.findings.value("slice_hash_accuracy") < 0.5
    assert result.findings.value("buffer_map_by_hash_accuracy") == 1  # It learned the other.


def test_a_gpu_with_no_such_hash_is_not_supported(fake_gpu, tmp_path):
    fake_gpu()
    assert "no hash of parities" in run_experiment(tmp_path).unsupported
    [saved] = tmp_path.rglob("*.parquet")
    assert len(store.read(saved).columns["slice"]) == SMALL["training_pages"] * 512


def test_the_score_counts_joined_and_split_slices_as_wrong():
    truth = np.arange(40) % 4
    assert hits(3 - truth, truth).all()
    assert hits(np.minimum(truth, 2), truth).mean() == 0.75
    assert hits(np.where(np.arange(40) < 4, truth + 4, truth), truth).mean() == 0.9


def test_the_code_in_the_docs_gives_a_new_page_its_slices():
    slice_of, documented = planted_hash(5, 13, 4, 20), {}
    page = (paths.ROOT / "docs/experiments/slice_hash.md").read_text()
    exec(page.split("```python")[1].split("```")[0], documented)
    saved = fit_hash(scattered_pages(slice_of, 16, 1 << 17, seed=1)).hash.to_plain()
    [labels] = scattered_pages(slice_of, 1, 1 << 17, seed=2)
    unseen = {128 * line: label for line, label in enumerate(labels)}
    key = documented["key_of_page"](saved, dict(list(unseen.items())[::63]))
    assert {at: documented["slice_at"](saved, key, at) for at in unseen} == unseen
