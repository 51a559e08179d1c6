import runpy

import pytest

from l2atlas.config import load_config
from l2atlas.errors import ConfigError
from tests.project import ROOT


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"devcies": "none"}, "`devcies`; did you mean `devices`"),
        ({"map": {"line": 5}}, "`map.line`; did you mean `lines`"),
        ({"map": 5}, "`map`"),
        ({"timing": {"line_spacing_bytes": "8 MB"}}, "`timing.line_spacing_bytes`.*MiB"),
        ({"timing": {"line_spacing_bytes": "-8"}}, "`timing.line_spacing_bytes`"),
        ({"timing": {"launch_ms": float("nan")}}, "`timing.launch_ms`"),
        *(({"run": run}, "`run`") for run in ("a/b", "..", "it's", 'a"', "$(x)", "a\n", "", False)),
        ({"run": 1.10}, "`run`.*quotes"),
        ({"preset": "fast"}, "`preset`"),
        ({"preset": ["quick"]}, "`preset`"),
        ({"experiments": "map,mop"}, "`experiments.1`"),
        ({"nodes": "a,b;reboot"}, "`nodes.1`"),
        ({"nodes": "gpu[1-4]"}, "`nodes.0`.*scontrol show hostnames"),
        ({"nodes": "a,a"}, "`nodes`"),
        ({"nodes": "a", "devices": 0}, "`devices`"),
        ({"max_nodes": 0}, "`max_nodes`"),
    ],
)
def test_a_mistake_names_its_key(given, named):
    with pytest.raises(ConfigError, match=named):
        load_config(given)


def test_text_from_the_command_line_gets_its_type():
    given = {"devices": "0, 1", "run": 7, "shipped": "false"}
    config = load_config(given | {"timing": {"line_spacing_bytes": "1 KiB"}})
    assert (config.devices, config.run, config.shipped) == (["0", "1"], "7", False)
    assert config.timing.line_spacing_bytes == 1024
    assert load_config({"timing": {"line_spacing_bytes": "1024.0"}}).timing == config.timing


def test_the_user_overrides_the_preset_which_names_the_run():
    config = load_config({"preset": "quick", "map": {"launches": 9}})
    assert (config.run, config.map.repeats, config.map.launches) == ("quick", 1, 9)
    assert load_config(config.model_dump()) == config


def test_the_page_of_settings_is_current(capsys):
    runpy.run_path(ROOT / "docs/list_settings.py", run_name="__main__")
    assert capsys.readouterr().out == (ROOT / "docs/settings.md").read_text(), "run docs/update"
