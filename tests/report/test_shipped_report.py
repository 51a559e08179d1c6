"""A fresh copy with no GPU, from the shipped observations to the page and the artifact."""

import hashlib
import os
import re
import shutil
import subprocess

import pytest

from l2atlas.experiments import NAMES, describe
from l2atlas.paths import SHIPPED
from l2atlas.report.artifact import TOP_FOLDER
from l2atlas.report.rendering import wording_of
from l2atlas.report.verdicts.rules import load_rules
from tests.browsing import HREFS, assert_fits_a_phone, assert_prints_whole, opened, unfold
from tests.project import ROOT, Project, rules_run

pytestmark = pytest.mark.xdist_group("shipped")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("shipped") / "clone")
    shutil.copytree(ROOT / "results/raw/shipped", project.folder / "results/raw/shipped")
    shutil.copy(ROOT / "reproduce", project.folder)
    project.python("-m", "snakemake", "--cores", 1, "all", "artifact")
    return project


def tables(folder):
    found = (folder / "results/tables").rglob("[!.]*")
    return {path.relative_to(folder): path.read_bytes() for path in found if path.is_file()}


def generated_part(document):
    text = (ROOT / document).read_text()
    return re.search(r"<!-- from (\S+) -->\n\n(.*)\n<!-- end -->", text, re.DOTALL).groups()


def test_a_second_run_does_nothing(built):
    assert rules_run(built.python("-m", "snakemake", "--cores", 1, "all")) == []


def test_every_shipped_experiment_is_analysed_and_each_figure_stands_once(built):
    shipped = {path.name.partition(".")[0] for path in SHIPPED.rglob("*.parquet")}
    for name in NAMES:
        expected = {"analysed"} if shipped >= set(describe(name).reads) else set()
        assert {row["status"] for row in built.table(f"{name}/sources.csv")} == expected
    keys = [(row["device"], row["run"], row["quantity"]) for row in built.table("summary.csv")]
    assert len(keys) == len(set(keys))


def test_the_claim_rules_name_real_quantities(built):
    named = set()
    for rule in load_rules().values():
        limits = [*rule.holds, *rule.requires, *rule.sound_if]
        named |= {*rule.beside, *(limit.quantity for limit in limits)} - set(rule.units)
    assert named <= {row["quantity"] for row in built.table("summary.csv")}


def test_the_findings_in_the_readme_are_those_of_the_summary(built):
    source, text = generated_part("README.md")
    assert text == (built.folder / source).read_text(), "run docs/update"


def test_the_artifact_regenerates_the_same_tables(built, tmp_path):
    archive = built.folder / "results/l2atlas-artifact.tar.gz"
    subprocess.run(["tar", "xzf", archive], cwd=tmp_path, check=True)
    unpacked = Project.__new__(Project)
    unpacked.folder = folder = tmp_path / TOP_FOLDER
    for line in (folder / "SHA256SUMS").read_text().splitlines():
        checksum, name = line.split("  ")
        assert hashlib.sha256((folder / name).read_bytes()).hexdigest() == checksum
    assert os.access(folder / "reproduce", os.X_OK)
    assert "numpy==" in (folder / "VERSIONS.txt").read_text()
    assert tables(folder) == tables(built.folder)

    for derived in ("tables", "models", "figures"):
        shutil.rmtree(folder / "results" / derived)
    unpacked.python("-m", "snakemake", "--cores", 3, "all", "--configfile", "artifact-config.yaml")
    assert tables(folder) == tables(built.folder)


def test_snakemakes_own_report_builds(built):
    built.python("-m", "snakemake", "--cores", 1, "all", "--report", "workflow-report.html")
    assert "heat_map" in (built.folder / "workflow-report.html").read_text()


def test_the_latex_compiles(built, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    folder = built.folder / "results/tables"
    row = built.table("summary.csv")[0]
    body = [rf"\input{{{p}}}\newpage" for p in sorted(folder.rglob("*.tex")) if p.stem != "macros"]
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\input{{{folder}/macros.tex}}"
        rf"\begin{{document}}\atlasLoadMean\atlas{{{row['device']}}}{{{row['run']}}}{{load_mean}}"
        + "\n".join([*body, r"\end{document}"])
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]


@pytest.mark.parametrize("table", ["claims", "headlines"])
def test_the_main_tables_fit_one_page(built, tmp_path, table):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\begin{table}[p]"
        rf"\input{{{built.folder}/results/tables/{table}.tex}}"
        r"\caption{A caption.}\end{table}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    log = subprocess.check_output(command, cwd=tmp_path, text=True, errors="replace")
    assert "(1 page," in log
    assert not re.search("Overfull|too large", log)


def test_the_report_is_short_and_small_enough_to_mail(built, browser):
    path = built.folder / "results/report.html"
    assert path.stat().st_size <= 3 * 2**20
    with opened(browser, path) as page:
        unfold(page)
        assert len(page.inner_text("body").split()) <= 3500
        assert_fits_a_phone(page)
        assert_prints_whole(page)
    assert len((built.folder / "results/tables/findings.md").read_text().split()) <= 230


def test_the_first_screen_promises_only_the_gain_of_the_die_that_gains_least(built, browser):
    rows = built.table("locality/quantities.csv")
    gains = [float(row["value"]) for row in rows if row["quantity"] == "locality_lookup_speedup"]
    with opened(browser, built.folder / "results/report.html") as page:
        assert re.findall(r"\d\.\d+x", page.inner_text("#answers")) == [f"{min(gains):.2f}x"]


def test_every_quantity_has_a_plain_heading(built):
    assert {row["quantity"] for row in built.table("summary.csv")} <= set(wording_of("quantities"))


def test_no_headline_comes_from_a_race_against_a_rival_without_cache_hints(built):
    """Such a rival made the list look-ups seem to save up to 31%, where a fair race loses."""
    rows = (row for row in built.table("summary.csv") if row["quantity"] == "list_lookups_cut")
    assert max(float(row["value"]) for row in rows if row["value"]) < 0.1


def test_every_experiments_page_has_its_dies_and_fits_a_phone_and_a_sheet(built, browser):
    folder = built.folder / "results/report"
    for name in NAMES:
        with opened(browser, folder / f"{name}.html", alone=False) as page:
            dies = len(built.table(f"{name}/sources.csv"))
            assert page.locator("details.die").count() == dies
            assert bool(page.locator("figure").count()) == bool(dies)
            for link in page.locator("a[href^='../']").evaluate_all(HREFS):
                assert (folder / link.partition("#")[0]).exists()
            unfold(page)
            assert_fits_a_phone(page)
            assert_prints_whole(page)


def test_the_recipe_in_the_docs_runs(built):
    recipe = re.search(r"```python\n(.*?)```", (ROOT / "docs/report.md").read_text(), re.DOTALL)[1]
    assert len(recipe.splitlines()) <= 10
    assert "nonuniform" in built.python("-c", recipe).stdout
    assert built.table("map/fits.csv")[0]["device"] in (built.folder / "dies.tex").read_text()
