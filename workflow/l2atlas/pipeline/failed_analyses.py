"""Dies whose observations an analysis refused.

Snakemake runs nothing downstream of a failed job. So the job saves a model that says why, and a
note beside it, and the invocation fails at its end.
"""

from pathlib import Path

from l2atlas import files
from l2atlas.errors import InputError
from l2atlas.pipeline import layout
from l2atlas.progress import say

_SUFFIX = ".failed"


def record(model: Path, message: str) -> None:
    files.replace(model.with_suffix(_SUFFIX), message)


def discard() -> None:
    """As with any failed job, the next invocation tries again."""
    for note in _notes():
        note.with_suffix(".json").unlink(missing_ok=True)
        note.unlink()


def raise_if_any() -> None:
    notes = _notes()
    for note in notes:
        say(note.read_text(encoding="utf-8"))
    if notes:
        raise InputError(
            "not everything was analysed; the results cover the rest. "
            "Measure those dies again, or name them in the config key `exclude`."
        )


def _notes() -> list[Path]:
    models = Path(layout.model("*").format(device="*", run="*"))
    return sorted(Path().glob(str(models.with_suffix(_SUFFIX))))
