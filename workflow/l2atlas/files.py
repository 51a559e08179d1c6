"""Writing files so that a reader sees all of the content or none of it."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def _staged(path: Path, content: bytes) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with temporary.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        yield temporary
    finally:
        temporary.unlink(missing_ok=True)


def write_once(path: Path, content: bytes) -> None:
    """Create `path`, or raise FileExistsError: a link, unlike a rename, never overwrites."""
    with _staged(path, content) as temporary:
        os.link(temporary, path)


def replace(path: Path, content: bytes | str) -> None:
    """Create or overwrite `path`."""
    with _staged(path, content.encode() if isinstance(content, str) else content) as temporary:
        temporary.replace(path)
