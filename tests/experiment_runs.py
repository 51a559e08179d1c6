"""Taking an experiment from its probe to its figures in this process, on planted hardware."""

from types import SimpleNamespace

from l2atlas.config import load_config
from l2atlas.errors import AtlasError
from l2atlas.experiments import describe, load_part
from l2atlas.experiments.findings import Result
from l2atlas.experiments.shared.plotting import FigureJob
from l2atlas.experiments.shared.probing import ProbeJob, observe
from l2atlas.observations import store
from l2atlas.pipeline.jobs.analyse import analyse_die
from l2atlas.sizes import MIB


def planted_gpu(l2_bytes=48 * MIB, sensors=dict, attributes=None, **device):
    described = {
        "name": "s1-0123abcd",
        "model": "Synthetic S1",
        "die": "0123abcd",
        "sms": 24,
        "l2_bytes": l2_bytes,
        "compute_capability": (9, 0),
        "mig": False,
    }
    return SimpleNamespace(
        device=SimpleNamespace(**described | device),
        page_bytes=2 * MIB,
        attribute=lambda name: (attributes or {}).get(name, 0),
        monitor=SimpleNamespace(sensors=sensors, has_display=lambda: False),
        require_idle=lambda own_processes: None,
        require_quiet=lambda: None,
        shared=False,
        software=dict,
        kernel_hashes={},
        seen_busy=False,
    )


def job_on(gpu, experiment, config, repeat=0):
    loaded = load_config(config)
    return ProbeJob(gpu, experiment, "test", repeat, 1, getattr(loaded, experiment), loaded.timing)


def stored(job, folder):
    """The file of each observation that the probe yields."""
    types = describe(job.experiment).columns
    return [store.save(folder, provenance, columns, types) for provenance, columns in observe(job)]


def measure(experiment, gpu, folder, repeat=0, **settings):
    config = {"preset": "quick", experiment: settings}
    return stored(job_on(gpu, experiment, config, repeat), folder)


def reloaded(result, folder):
    """The result as the report gets it: through its file."""
    result.save(folder / "model.json")
    return Result.load(folder / "model.json")


def analysed(experiment, *paths):
    """A failed result is raised."""
    settings = getattr(load_config(), experiment).analysis
    result = reloaded(analyse_die(experiment, settings, 1, paths), paths[0].parent)
    if result.failed:
        raise AtlasError(result.status)
    return result


def run(experiment, gpu, folder, **settings):
    return analysed(experiment, measure(experiment, gpu, folder, **settings)[-1])


def figure_names(*results):
    """Lays each figure out, which is where empty or unknown data would break it."""
    plots = list(load_part(results[0].experiment, "figures").draw(FigureJob(list(results), None)))
    for plot in plots:
        plot.figure.draw_without_rendering()
    return [plot.name for plot in plots]


def said(result):
    return " ".join(result.findings.statements)
