"""Two series in a file are never blended, and repeats of one are never taken for two."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

from l2atlas.errors import InputError
from l2atlas.models.curves.plateaus import find_plateaus
from l2atlas.readers.files import read_map_or_curve
from l2atlas.readers.options import ReadOptions
from tests.planted import partitioned_die
from tests.stored_maps import map_table


def curve(l2_mib=32, hit=260, first=4096, noise=0.005, seed=0):
    sizes = np.geomspace(first, 2**29, 60).astype(int)
    cycles = np.select([sizes < 2**17, sizes < l2_mib * 2**20], [35, hit], 600)
    scatter = np.random.default_rng(seed).normal(1, noise, len(sizes))
    return pd.DataFrame({"bytes": sizes, "cycles": cycles * scatter})


def levels(path, *where):
    found = read_map_or_curve(path, ReadOptions.parse(where=where))
    return [plateau.cycles for plateau in find_plateaus(found.sizes, found.cycles)]


def csv(*tables):
    return pd.concat(tables).to_csv(index=False)


BIG, SMALL = curve(), curve(l2_mib=6, hit=200, seed=1)
SEVERAL = {
    "gpu": ("gpu", csv(BIG.assign(gpu="big one"), SMALL.assign(gpu="small"))),
    "number": ("stride", csv(BIG.assign(stride=64), SMALL.assign(stride=128))),
    "only the knees differ": ("x", csv(BIG.assign(x=1), curve(l2_mib=8).assign(x=2))),
    "other sizes": ("x", csv(BIG.assign(x=1), curve(6, 200, first=5000).assign(x=2))),
    "words": ("cache", csv(BIG.assign(cache="ca"), curve(hit=271, seed=1).assign(cache="cg"))),
    "runs": ("run", csv(BIG.assign(run=0), curve(6, 200, first=5000).assign(run=1))),
    "joined files": ("sweep", csv(BIG) + csv(SMALL)),
    "joined files with reps": (
        "sweep",
        csv(BIG.assign(rep=0), BIG.assign(rep=1), SMALL.assign(rep=0)),
    ),
    "descending": ("sweep", csv(BIG[::-1], curve(6, 200, first=5000)[::-1])),
    "interleaved": ("sweep", csv(pd.concat([BIG, SMALL]).sort_index(kind="stable"))),
    "parquet": ("v", pd.concat([BIG.assign(v=1), SMALL.assign(v=2)]).to_parquet()),
}


@pytest.mark.parametrize("form", SEVERAL)
def test_series_are_refused_with_the_option_that_picks_one(saved, form):
    column, content = SEVERAL[form]
    path = saved(content)
    with pytest.raises(InputError, match=rf"'{column}' tells \d series apart") as refusal:
        levels(path)
    pick, merge = re.search(r"--where (.*), or give --where (.*) if", str(refusal.value)).groups()
    assert levels(path, *shlex.split(pick)) == pytest.approx([35, 260, 600], rel=0.01)
    assert levels(path, merge)


@pytest.mark.parametrize("seed", range(12))
def test_repeats_are_one_series(saved, seed):
    rng = np.random.default_rng(seed)
    noise = rng.choice([0, 0.005, 0.03])
    repeats = [curve(32 * rng.uniform(0.9, 1.1), noise=noise, seed=seed + n) for n in range(3)]
    repeats[1].loc[rng.integers(60), "cycles"] *= 3
    table = pd.concat([points.assign(seed=n) for n, points in enumerate(repeats)])
    table["level"] = np.where(table["bytes"] < 2**17, "L1", "beyond")
    table["t"] = (table["cycles"] / 1.7).round()
    forms = [table, table.drop(columns="seed"), table.sample(frac=1, random_state=seed)]
    forms.append(table.assign(seed=table["seed"].map("day {}".format)))
    assert levels(saved(csv(forms[seed % 4]))) == pytest.approx([35, 260, 600], rel=0.03)


def test_most_reps_outvote_a_cold_one(saved):
    reps = [curve(hit=hit, seed=n).assign(rep=n) for n, hit in enumerate([400, 260, 260])]
    assert levels(saved(csv(*reps))) == pytest.approx([35, 260, 600], rel=0.01)


def test_two_series_that_are_sorted_together_are_refused(saved):
    path = saved(csv(pd.concat([BIG, curve(6, 200, first=5000)]).sort_values("bytes")))
    with pytest.raises(InputError, match="jumps up and down"):
        levels(path)
    assert levels(path, "sweep=any")


def test_an_absent_series_is_answered_with_those_there(saved):
    with pytest.raises(InputError, match=r"no row has 'huge' .* holds \['big one', 'small'"):
        levels(saved(SEVERAL["gpu"][1]), "gpu=huge")
    with pytest.raises(InputError, match="no row has '3' in column 'sweep'"):
        levels(saved(SEVERAL["joined files"][1]), "sweep=3")


@pytest.mark.parametrize(("column", "second_rep"), [("setting", 0), ("gpu", 1)])
def test_two_maps_in_a_file(saved, column, second_rep):
    maps = [partitioned_die(4, 4, seed).measure(16, reps=1)[0] for seed in range(2)]
    first, second = (map_table(one).assign(**{column: n}) for n, one in enumerate(maps))
    path = saved(csv(first, second.assign(rep=second_rep)))
    with pytest.raises(InputError, match=f"Pick one with --where {column}=0"):
        read_map_or_curve(path)
    found = read_map_or_curve(path, ReadOptions.parse(where=[f"{column}=1"]))
    np.testing.assert_allclose(found.cycles["load"], maps[1].cycles["load"], atol=1e-4)
