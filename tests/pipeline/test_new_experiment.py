"""An experiment is its own folder and one line."""

from tests.planted import partitioned_die
from tests.stored_maps import save_map

PARTS = {
    "__init__": "",
    "spec": """
from l2atlas.experiments.shared.spec import Experiment
from l2atlas.settings import ExperimentSettings, Section, Whole

class Analysis(Section):
    factor: Whole = 1

class Settings(ExperimentSettings):
    analysis: Analysis = Analysis()

EXPERIMENT = Experiment("tally", "Tally", "How many?", "Counts.", Settings, also_reads=("map",))
""",
    "analysis": """
from l2atlas.experiments.findings import Findings, Quantity

def analyse(job):
    sms = len(set(job.by_experiment["map"][0].columns["sm"]))
    return Findings([Quantity("tally", "count", job.settings.factor * sms)])
""",
    "figures": "def draw(job):\n    return []",
}


def test_one_that_only_analyses_reaches_the_summary_and_the_page(project):
    experiments = project.folder / "workflow/l2atlas/experiments"
    (experiments / "tally").mkdir()
    for name, source in PARTS.items():
        (experiments / f"tally/{name}.py").write_text(source)
    (experiments / "tally/statements.j2").write_text("It counts {{ text.tally }}.")
    table = experiments / "__init__.py"
    table.write_text(table.read_text().replace("NAMES = (", 'NAMES = ("tally",', 1))
    save_map(project.folder / "results/raw", partitioned_die(sms=8, slices=4), 0, lines=16)

    project.snakemake("all", config=["experiments=tally", "tally={analysis: {factor: 3}}"])
    assert [(r["quantity"], r["value"]) for r in project.table("summary.csv")] == [("tally", "24")]
    assert "It counts 24." in (project.folder / "results/report/tally.html").read_text()
