"""What an invocation says before its first job."""

from collections.abc import Sequence

from l2atlas.config import Config
from l2atlas.observations import catalog
from l2atlas.pipeline.state.request import Request
from l2atlas.pipeline.state.stored import Stored
from l2atlas.progress import say


def warn_of_observations(stored: Stored, exclude: Sequence[str]) -> None:
    for skipped in stored.skipped:
        say(f"warning: skipping {skipped.path}: {skipped.problem}")
    for header in stored.sound:
        if catalog.is_in_the_future(header.provenance.measured_at):
            say(f"warning: {header.path} is dated in the future, so any other replaces it")
    for pattern in exclude:
        if not any(catalog.is_excluded(header, [pattern]) for header in stored.sound):
            say(f"warning: config key `exclude`: {pattern!r} matches no observation")


def explain_no_gpu(config: Config, wanted: Request, stored: Stored, forced: Sequence[str]) -> None:
    cause = "devices=none" if config.measures_nothing else "no GPU found"
    say(f"{cause}: measuring nothing, and building everything from stored observations")
    if forced:
        say(f"{cause}, so {', '.join(forced)} cannot be measured again")
    observed = {key.experiment for key in stored.newest if key.experiment in wanted.settings}
    fitting = {key.experiment for key, h in stored.newest.items() if wanted.fits(h.provenance)}
    if changed := observed - fitting:
        say(
            f"{cause}, so the probe settings of {', '.join(sorted(changed))} have no effect: "
            "the stored observations were measured with others"
        )
