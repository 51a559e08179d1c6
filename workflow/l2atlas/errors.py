"""Failures that a user can act on. They are shown as a message, never as a traceback."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class AtlasError(Exception):
    """Base of every expected failure."""


class ConfigError(AtlasError):
    """The configuration is wrong; the message names the key."""


class InputError(AtlasError):
    """A file or an argument cannot be used."""


class DamagedFileError(InputError):
    """A file that the workflow derived cannot be read. Observations are never called this."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} is damaged, or was not written by l2atlas. "
            "Delete it, and `l2atlas run` will make it again."
        )


class GpuError(AtlasError):
    """The GPU or its software cannot be used."""


class BusyError(GpuError):
    """Another process is computing on the GPU."""


class MeasurementError(AtlasError):
    """A measurement ran, but cannot be trusted."""


class DisturbedError(MeasurementError):
    """Other work or a moving clock spoilt a measurement, which may succeed later."""


class NotSupportedError(AtlasError):
    """The GPU lacks a feature. The workflow records the reason and carries on."""


@contextmanager
def exit_on_failure() -> Iterator[None]:
    """Turn an expected failure into one line on stderr and a non-zero exit."""
    try:
        yield
    except (AtlasError, OSError) as error:
        print(f"l2atlas: error: {error}", file=sys.stderr)
        raise SystemExit(1) from None
    except MemoryError:
        print("l2atlas: error: out of memory; free some, or use fewer cores", file=sys.stderr)
        raise SystemExit(1) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None
