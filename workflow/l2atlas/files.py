"""Writing files so that a reader sees all of the content or none of it."""

import errno
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_STAGED_SUFFIX = ".partial"
_NO_HARD_LINKS = (errno.EPERM, errno.ENOSYS, errno.EOPNOTSUPP)


@contextmanager
def _staged(path: Path, content: bytes) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{secrets.token_hex(8)}{_STAGED_SUFFIX}")
    try:
        with temporary.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        yield temporary
    except OSError as error:
        # The message should name the file that was wanted, not the temporary one.
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_once(path: Path, content: bytes) -> None:
    """Create `path`, or raise FileExistsError: a link, unlike a rename, never overwrites."""
    with _staged(path, content) as temporary:
        try:
            os.link(temporary, path)
        except OSError as error:
            if error.errno not in _NO_HARD_LINKS:
                raise
            if path.exists():
                raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST)) from None
            temporary.rename(path)


def replace(path: Path, content: bytes | str) -> None:
    """Create or overwrite `path`."""
    with _staged(path, content.encode() if isinstance(content, str) else content) as temporary:
        temporary.replace(path)


def make_writable_folder(folder: Path) -> None:
    """Create it if need be, and raise OSError unless a file can be written there."""
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()


def remove_leftovers(folder: Path) -> None:
    """Delete what killed writers had staged. No writer may be at work in `folder`."""
    for path in folder.glob(f".*{_STAGED_SUFFIX}"):
        path.unlink(missing_ok=True)
