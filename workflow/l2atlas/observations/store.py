"""Observations as Parquet files: written once, and checked whenever they are read."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError

from l2atlas import files
from l2atlas.arrays import Columns
from l2atlas.errors import InputError
from l2atlas.observations.provenance import FORMAT_VERSION, Provenance

ColumnTypes = dict[str, str]  # Column name -> NumPy integer type, or "str".

_PROVENANCE = TypeAdapter(Provenance)
_PROVENANCE_KEY = b"l2atlas.provenance"
_CHECKSUM_KEY = b"l2atlas.sha256"
# The checksum is the SHA-256 of the whole file with this in the checksum's own place.
_BLANK_CHECKSUM = b"#" * 64


@dataclass(frozen=True)
class Header:
    path: Path
    checksum: str
    provenance: Provenance
    column_types: ColumnTypes

    @property
    def standard_path(self) -> Path:
        return standard_path(self.provenance, self.checksum)


@dataclass(frozen=True)
class Observation:
    header: Header
    columns: Columns  # Integers are widened to int64, so that arithmetic cannot wrap.

    @property
    def provenance(self) -> Provenance:
        return self.header.provenance


def encode(provenance: Provenance, columns: Columns, types: ColumnTypes) -> tuple[bytes, str]:
    """The bytes of an observation file, and its checksum."""
    if set(columns) != set(types):
        raise ValueError(f"columns {sorted(columns)} do not match the schema {sorted(types)}")
    table = pa.table({name: _to_arrow(name, columns[name], kind) for name, kind in types.items()})
    noisy = [name for name, kind in types.items() if kind != "str" and _is_noisy(columns[name])]
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        table.schema,
        compression="zstd",
        compression_level=12,
        use_dictionary=[name for name in types if name not in noisy],
        use_byte_stream_split=noisy,
        data_page_size=1 << 24,  # Large pages compress a fifth better.
        max_rows_per_page=1 << 22,
        store_schema=False,
    ) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(
            {
                _PROVENANCE_KEY: json.dumps(asdict(provenance), allow_nan=False).encode(),
                _CHECKSUM_KEY: _BLANK_CHECKSUM,
            }
        )
    blank = sink.getvalue().to_pybytes()
    checksum = hashlib.sha256(blank).hexdigest()
    return _replace_last(blank, _BLANK_CHECKSUM, checksum.encode()), checksum


def standard_path(provenance: Provenance, checksum: str) -> Path:
    """Where a probe saves an observation in the store. Outputs name it so, wherever it lies."""
    stamp = re.sub(r"[-:]", "", provenance.time[:19])
    name = f"{provenance.experiment}.{provenance.repeat}.{stamp}Z-{checksum[:12]}.parquet"
    return Path(provenance.device.name, provenance.run, name)


def save(raw: Path, provenance: Provenance, columns: Columns, types: ColumnTypes) -> Path:
    """Add an observation to the store under `raw`. No earlier file is touched."""
    content, checksum = encode(provenance, columns, types)
    path = raw / standard_path(provenance, checksum)
    files.write_once(path, content)
    return path


def is_observation(path: Path) -> bool:
    """Whether the file is Parquet that claims to be an observation, sound or not."""
    return not _footer(path).keys().isdisjoint((_PROVENANCE_KEY, _CHECKSUM_KEY))


def peek(path: Path) -> Provenance | None:
    """What the file says that it is, from its footer alone. Nothing is verified."""
    try:
        return _parse_provenance(path, _footer(path).get(_PROVENANCE_KEY, b""))
    except InputError:
        return None


def read_header(path: Path) -> Header:
    """Verify the file and say what it is, without decoding its rows."""
    return _open(path)[0]


def read(path: Path) -> Observation:
    header, file = _open(path)
    # Decoding one column at a time keeps the peak memory low.
    columns = (file.read([name], use_threads=False)[name] for name in header.column_types)
    return Observation(header, dict(zip(header.column_types, map(_to_numpy, columns), strict=True)))


def _footer(path: Path) -> dict[bytes, bytes]:
    try:
        with path.open("rb") as file:
            return dict(pq.read_metadata(file).metadata or {})
    except (pa.ArrowException, OSError, ValueError):
        return {}


def _open(path: Path) -> tuple[Header, Any]:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        metadata = file.metadata.metadata or {}
    except MemoryError:
        raise  # Arrow's is also an ArrowException, but says nothing about the file.
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{path}: truncated, or not a Parquet file") from error
    if _PROVENANCE_KEY not in metadata or _CHECKSUM_KEY not in metadata:
        raise InputError(f"{path}: not an l2atlas observation (it has no provenance)")
    checksum = metadata[_CHECKSUM_KEY]
    blank = _replace_last(content, checksum, _BLANK_CHECKSUM) if checksum else b""
    if hashlib.sha256(blank).hexdigest().encode() != checksum:
        raise InputError(f"{path}: altered or damaged (its checksum does not match)")

    provenance = _parse_provenance(path, metadata[_PROVENANCE_KEY])
    types = {f.name: str(f.type).replace("string", "str") for f in file.schema_arrow}
    text = [name for name, kind in types.items() if kind == "str"]
    file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=text)
    return Header(path, checksum.decode(), provenance, types), file


def _parse_provenance(path: Path, text: bytes) -> Provenance:
    try:
        plain = json.loads(text)
        if plain["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path}: format version {plain['format_version']} is newer than this l2atlas "
                f"reads ({FORMAT_VERSION}); upgrade l2atlas"
            )
        return _PROVENANCE.validate_json(text, strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        problem = " ".join((".".join(map(str, first["loc"])), first["msg"].lower())).strip()
        raise InputError(f"{path}: its provenance is malformed ({problem})") from error
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: its provenance is malformed ({error})") from error


def _replace_last(content: bytes, old: bytes, new: bytes) -> bytes:
    before, _, after = content.rpartition(old)
    return before + new + after


def _is_noisy(values: NDArray[Any]) -> bool:
    """Measured counts compress best byte by byte; keys and long runs through a dictionary."""
    changes = np.count_nonzero(values[1:] != values[:-1])
    sample = values[:: 1 + len(values) // 100_000]
    return bool(changes > len(values) / 4 and len(np.unique(sample)) > 1024)


def _to_arrow(name: str, values: NDArray[Any], kind: str) -> Any:
    """From buffers, because `pa.array` imports pandas, which takes longer than some probes."""
    if kind == "str":
        # Labels come in long runs, and sorting text is slow.
        starts = np.flatnonzero(np.append(True, values[1:] != values[:-1])[: len(values)])
        names, of_run = np.unique(values[starts].astype(str), return_inverse=True)
        codes = np.repeat(of_run, np.diff(starts, append=len(values)))
        encoded = [text.encode() for text in names.tolist()]
        offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
        parts = pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))
        return pa.StringArray.from_buffers(len(names), *parts).take(_to_arrow(name, codes, "int32"))
    narrowed = np.ascontiguousarray(values.astype(kind))
    if not np.array_equal(narrowed, values):
        raise ValueError(f"column {name} does not fit in {kind}")
    buffers = [None, pa.py_buffer(narrowed)]
    return pa.Array.from_buffers(pa.from_numpy_dtype(narrowed.dtype), len(narrowed), buffers)


def _to_numpy(column: Any) -> NDArray[Any]:
    """Through DLPack, because `to_numpy` imports pandas, which takes longer than most analyses."""
    is_text = pa.types.is_dictionary(column.type)
    if not len(column):
        return np.zeros(0, str if is_text else np.int64)
    whole = column.combine_chunks()
    numbers = np.from_dlpack(whole.indices if is_text else whole).astype(np.int64)
    return np.array(whole.dictionary.to_pylist()).take(numbers) if is_text else numbers
