import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from l2atlas.errors import InputError
from l2atlas.readers import tables
from l2atlas.readers.files import read_map
from l2atlas.readers.options import ReadOptions

ROWS, LABEL = 4096, "x" * 4000
ENCODINGS = {
    "dictionary": {},
    "plain": {"use_dictionary": False},
    "delta": {"use_dictionary": False, "column_encoding": {"label": "DELTA_BYTE_ARRAY"}},
}


def with_labels(labels, **options):
    sm, address = np.divmod(np.arange(ROWS), 64)
    table = pa.table({"sm": sm, "address": address, "cycles": 300.0 + sm, "label": labels})
    pq.write_table(table, file := io.BytesIO(), compression="zstd", **options)
    return file.getvalue()


@pytest.mark.parametrize("encoding", [*ENCODINGS, "fixed length"])
def test_long_labels_are_refused_by_their_decoded_size(saved, monkeypatch, encoding):
    kind = pa.binary(len(LABEL)) if encoding == "fixed length" else pa.string()
    content = with_labels(pa.array([LABEL] * ROWS, kind), **ENCODINGS.get(encoding, {}))
    assert len(content) < 100_000
    assert len(read_map(saved(content)).sms) == 64
    monkeypatch.setattr(tables, "MAX_BYTES", 1 << 20)
    with pytest.raises(InputError, match="too large"):
        read_map(saved(content))


def test_a_nested_column_matters_only_if_it_is_needed(saved):
    path = saved(with_labels([[1, 2]] * ROWS))
    assert len(read_map(path).sms) == 64
    with pytest.raises(InputError, match="'label': '' is missing"):
        read_map(path, ReadOptions.parse(["rep=label"]))
