"""What a run wants measured on every GPU."""

from dataclasses import dataclass
from typing import Any

from l2atlas.observations import catalog
from l2atlas.observations.catalog import Key
from l2atlas.observations.provenance import Provenance
from l2atlas.pipeline.state.stored import Stored


@dataclass(frozen=True)
class Request:
    run: str
    seed: int
    settings: dict[str, dict[str, Any]]  # For each experiment, as observations store them.
    repeats: dict[str, int]

    def keys(self, device: str) -> list[Key]:
        return [
            Key(device, self.run, experiment, repeat)
            for experiment, count in self.repeats.items()
            for repeat in range(count)
        ]

    def met_by(self, stored: Stored, key: Key) -> bool:
        """Whether the newest observation is the user's, sound, complete, and made as requested."""
        header = stored.newest.get(key)
        if not header or catalog.is_shipped(header.path) or key in stored.outdated:
            return False
        return header.provenance.final and self.fits(header.provenance)

    def fits(self, provenance: Provenance) -> bool:
        wanted = self.settings.get(provenance.experiment)
        return provenance.seed == self.seed and provenance.settings == wanted
