import hashlib

import numpy as np
import pyarrow.parquet as pq
import pytest

from l2atlas import paths
from l2atlas.experiments import describe
from l2atlas.observations import store
from l2atlas.observations.provenance import DeviceInfo, Provenance

DEVICE = DeviceInfo("s1-0123abcd", "Synthetic S1", "0123abcd", 4, 1 << 20, 1 << 16, "9.0")
PROVENANCE = Provenance("map", "default", 0, "2026-01-02T03:04:05.000006+00:00", DEVICE, 7, {})
TYPES = {"op": "str", "count": "uint32"}


def columns(rows=5000):
    counts = np.random.default_rng(0).integers(2**32, size=rows)
    return {"op": np.array(["load", "atomic"])[counts % 2], "count": counts}


@pytest.mark.parametrize("rows", [0, 1, 5000])
def test_what_is_saved_comes_back(tmp_path, rows):
    path = store.save(tmp_path, PROVENANCE, columns(rows), TYPES)
    observation = store.read(path)
    assert observation.provenance == PROVENANCE
    assert observation.header.column_types == TYPES
    for name, values in columns(rows).items():
        assert observation.columns[name].tolist() == values.tolist()
    assert pq.read_table(path).num_rows == rows
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [path]


def test_the_checksum_is_as_documented(tmp_path):
    path = store.save(tmp_path, PROVENANCE, columns(), TYPES)
    checksum = pq.read_metadata(path).metadata[b"l2atlas.sha256"]
    blanked = path.read_bytes().replace(checksum, b"#" * 64)
    assert hashlib.sha256(blanked).hexdigest() == checksum.decode()
    assert path.name == f"map.0.20260102T030405Z-{checksum.decode()[:12]}.parquet"


def test_a_file_is_never_overwritten(tmp_path):
    path = store.save(tmp_path, PROVENANCE, columns(), TYPES)
    path.write_bytes(b"earlier")
    with pytest.raises(FileExistsError):
        store.save(tmp_path, PROVENANCE, columns(), TYPES)
    assert path.read_bytes() == b"earlier"


@pytest.mark.parametrize("count", [-1, 2**32, 1.5])
def test_a_count_that_would_be_mangled_is_refused(tmp_path, count):
    with pytest.raises(ValueError, match="does not fit"):
        store.save(tmp_path, PROVENANCE, {"count": np.array([count])}, {"count": "uint32"})


def test_shipped_observations_are_whole_real_and_small():
    shipped = sorted(paths.SHIPPED.rglob("*.parquet"))
    assert shipped
    for path in shipped:
        observation = store.read(path)
        provenance = observation.provenance
        assert observation.header.column_types == describe(provenance.experiment).columns
        assert provenance.device.model.startswith("NVIDIA")
        assert provenance.kernels
        assert not provenance.busy
    sizes = [sum(f.stat().st_size for f in d.rglob("*.parquet")) for d in paths.SHIPPED.iterdir()]
    assert max(sizes) <= 4 * 2**20
    assert sum(sizes) < 29 * 2**20
