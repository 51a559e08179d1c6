"""The last lines of a run."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

from l2atlas.errors import DamagedFileError
from l2atlas.observations import catalog
from l2atlas.pipeline import closing, layout
from l2atlas.pipeline.state.stored import Stored
from tests.planted import partitioned_die
from tests.stored_maps import save_map

FLEET = "device,run,status,reason\ns1-b,may,warning,slice 3 is slower\ns1-a,default,ok,\n"


@pytest.fixture
def plan(tmp_path, monkeypatch):
    """Of a run that measured nothing and wrote the fleet table. Its one map is 40 days old."""
    monkeypatch.chdir(tmp_path)
    time = (datetime.now(UTC) - timedelta(days=40)).isoformat()
    save_map(catalog.RAW, partitioned_die(sms=8, slices=4), 0, lines=16, time=time)
    Path(layout.TABLES).mkdir()
    stored = Stored(shipped=False, exclude=[])
    invocation = SimpleNamespace(targets=set(), outputs={layout.FLEET}, is_cut_short=False)
    return SimpleNamespace(
        invocation=invocation, included=["map"], due={}, stored=stored, stored_at_start=stored
    )


def test_they_give_the_age_of_the_data_and_each_card_that_is_not_ok(plan, capsys):
    Path(layout.FLEET).write_text(FLEET)
    closing.sum_up(plan)
    age, card = capsys.readouterr().err.splitlines()
    assert age.endswith("(40 days ago)")
    assert card == "l2atlas: s1-b/may: warning: slice 3 is slower"


def test_a_truncated_table_is_named(plan):
    Path(layout.FLEET).write_text(FLEET[:35])
    with pytest.raises(DamagedFileError, match=r"fleet\.csv"):
        closing.sum_up(plan)
