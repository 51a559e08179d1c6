"""Progress of long probes, as plain lines that suit both a terminal and a log."""

import sys
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")

_SECONDS_BETWEEN_LINES = 3.0


def say(message: str) -> None:
    print(f"l2atlas: {message}", file=sys.stderr, flush=True)


def track(items: Sequence[Item], label: str) -> Iterator[Item]:
    """Yield the items, and say how far along they are once that takes a while."""
    started = last_said = time.monotonic()
    for done, item in enumerate(items):
        now = time.monotonic()
        if done and now - last_said >= _SECONDS_BETWEEN_LINES:
            remaining = (now - started) * (len(items) - done) / done
            say(f"{label}: {done / len(items):.0%}, about {remaining:.0f} s left")
            last_said = now
        yield item
