"""The imports, commands and links that the docs show exist. Other tests run the longer examples."""

import re
import shlex

import pytest
import typer.main
from snakemake.cli import get_argument_parser, parse_config

from l2atlas import paths
from l2atlas.cli import app
from l2atlas.config import load_config
from l2atlas.experiments import NAMES
from tests.project import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "config/README.md"]
TARGETS = {"all", "artifact", "die_figures", "simulators", *NAMES}


def blocks(language, page):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def lines(language, pattern):
    found = "".join(block for page in PAGES for block in blocks(language, page))
    return sorted(set(re.findall(pattern, found.replace("\\\n", " "), re.MULTILINE)))


@pytest.mark.parametrize("line", lines("python", r"^(?:from|import) l2atlas[^(\n]*$"))
def test_an_import_works(line):
    if "triton" in line:
        pytest.importorskip("triton")
    exec(line, {})


@pytest.mark.parametrize("line", lines("sh", r"^l2atlas ([^|>&\n]*)"))
def test_a_command_takes_the_options_shown(line):
    name, *words = shlex.split(line, comments=True)
    if name == "run":
        options = get_argument_parser().parse_args(words)
        load_config(parse_config(options.config))
        assert {target for target in options.targets if "/" not in target} <= TARGETS
    else:
        parameters = typer.main.get_command(app).commands[name].params
        known = {option for parameter in parameters for option in parameter.opts}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {path}#{anchor}")
    assert not broken, "\n".join(broken)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    texts = (re.sub(r"\]\(.*?\)|[^\w -]", "", heading) for heading in headings)
    return {text.lower().replace(" ", "-") for text in texts}


def test_an_observation_opens_as_the_page_shows():
    (example,) = blocks("python", ROOT / "docs/data-format.md")
    names = {"path": min(paths.SHIPPED.rglob("capacity.*.parquet"))}
    exec(example, names)
    assert names["provenance"]["experiment"] == "capacity"
    assert len(names["rows"])
