"""A campaign: one job for each cluster node that still lacks an observation.

The dies of a node are unknown until a job has run there, so its receipt stands for the whole node.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from l2atlas import files
from l2atlas.pipeline import attempts, rosters
from l2atlas.pipeline.receipts import Order, Stock

RECEIPT = "results/receipts/nodes/{node}/{run}/{probes}.json"
JOINER = "+"  # Between the experiments in the wildcard `probes`.


def write_receipt(path: Path, order: Order, observations: Iterable[Path]) -> None:
    versions = {str(observation): files.version(observation) for observation in observations}
    files.replace(path, json.dumps({"order": asdict(order), "observations": versions}))


class Campaign:
    def __init__(
        self, nodes: Sequence[str], run: str, order_of: Callable[[Sequence[str]], Order]
    ) -> None:
        self.nodes, self._run, self._order_of = nodes, run, order_of
        self._stock = Stock()
        self._receipts: dict[tuple[str, ...], list[str]] = {}

    def withdraw_stale_receipts(self) -> None:
        for node in self.nodes:
            for path in Path().glob(RECEIPT.format(node=node, run=self._run, probes="*")):
                if not self._stands(path):
                    path.unlink()

    def receipts(self, experiments: Sequence[str]) -> list[str]:
        """A node that has lost only its receipt is left out, so that it costs no allocation."""
        probes = tuple(experiments)
        if probes not in self._receipts:
            order = self._order_of(probes)
            paths = {
                node: RECEIPT.format(node=node, run=self._run, probes=JOINER.join(probes))
                for node in self.nodes
            }
            self._receipts[probes] = [
                path
                for node, path in paths.items()
                if Path(path).exists() or not self._is_measured(node, order)
            ]
        return self._receipts[probes]

    def unfinished_nodes(self) -> list[str]:
        """Those whose job this invocation asked for, and did not get a receipt from."""
        missing = {p for paths in self._receipts.values() for p in paths if not Path(p).exists()}
        return sorted({Path(path).parent.parent.name for path in missing})

    def _stands(self, path: Path) -> bool:
        try:
            receipt = json.loads(path.read_bytes())
            return receipt["order"] == asdict(self._order_of(path.stem.split(JOINER))) and all(
                files.version(Path(name)) == version
                for name, version in receipt["observations"].items()
            )
        except (OSError, ValueError, KeyError):
            return False

    def _is_measured(self, node: str, order: Order) -> bool:
        roster = rosters.read(node)
        keys = [key for device in roster.gpus for key in order.keys(device)]
        found = [key for key in keys if self._stock.find(key, order)]
        for key in found:
            attempts.clear(key)
        return roster.is_whole and found == keys
