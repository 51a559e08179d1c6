"""The table in a Parquet file. A small file can decode to gigabytes, so columns are sized first."""

from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from l2atlas.errors import InputError
from l2atlas.readers import tables
from l2atlas.readers.tables import Table, TooLargeError, refuse_if_too_large
from l2atlas.sizes import format_size

MAGIC = b"PAR1"
_BATCH_ROWS, _SMALL_BATCH_ROWS = 1 << 20, 256


def read_parquet(content: bytes) -> Table:
    file = pq.ParquetFile(pa.BufferReader(content))
    names = file.schema_arrow.names
    refuse_if_too_large(rows=file.metadata.num_rows, columns=len(names))

    text_bytes = 0

    @cache
    def read(position: int) -> Any:
        nonlocal text_bytes
        cells = _read_column(content, file, names[position], text_bytes)
        if pa.types.is_string(cells.type):
            text_bytes += cells.buffers()[2].size
        if len(cells) != file.metadata.num_rows:
            raise InputError("a damaged Parquet file: its columns differ in length")
        return cells

    return Table(names, np.arange(1, file.metadata.num_rows + 1), read, np.zeros(0, np.int64))


def _read_column(content: bytes, file: Any, name: str, text_so_far: int) -> Any:
    leaves = [at for at, leaf in enumerate(file.schema) if leaf.path == name]
    if len(leaves) != 1 or file.schema.column(leaves[0]).max_repetition_level:
        raise InputError(f"column {name!r} is nested, or is not the only one of its name")
    leaf, metadata = file.schema.column(leaves[0]), file.metadata
    chunks = [metadata.row_group(group).column(leaves[0]) for group in range(file.num_row_groups)]
    _refuse_above_limit(name, sum(chunk.total_uncompressed_size for chunk in chunks))
    if leaf.physical_type != "BYTE_ARRAY":
        _refuse_above_limit(name, leaf.length * metadata.num_rows)
        return file.read([name]).column(0).combine_chunks()

    # Text grows when it is looked up in a dictionary, or when each cell borrows from the last.
    borrows = any("DELTA" in encoding for chunk in chunks for encoding in chunk.encodings)
    reader = pq.ParquetFile(pa.BufferReader(content), read_dictionary=None if borrows else [name])
    parts, size = [], text_so_far
    for batch in reader.iter_batches(_SMALL_BATCH_ROWS if borrows else _BATCH_ROWS, columns=[name]):
        parts.append(batch.column(0))
        size += _decoded_bytes(parts[-1])
        _refuse_above_limit(name, size)
    return pa.chunked_array(
        [pc.cast(part, pa.string()) for part in parts], pa.string()
    ).combine_chunks()


def _decoded_bytes(texts: Any) -> int:
    if not pa.types.is_dictionary(texts.type):
        return int(texts.nbytes)
    return int(pc.sum(pc.binary_length(texts.dictionary).take(texts.indices)).as_py() or 0)


def _refuse_above_limit(name: str, size: int) -> None:
    if size > tables.MAX_DECODED_BYTES:
        raise TooLargeError(
            f"too large: column {name[:40]!r} decodes to more than "
            f"{format_size(tables.MAX_DECODED_BYTES)}, with any text read before it. "
            "Use short labels, or numbers."
        )
