"""The any-pages classifier on each shipped die, as measured and with a 1% slower clock.

python -m benchmarks.sm_identity [OBSERVATION.parquet ...]
"""

import sys
from pathlib import Path

import numpy as np

from l2atlas import paths
from l2atlas.experiments.sm_identity import methods
from l2atlas.experiments.sm_identity.probes_by_sm import ProbeTable
from l2atlas.experiments.sm_identity.spec import OTHER_PAGES, QUARTERS
from l2atlas.observations import store

CLOCK_STEP = 1.01


def main() -> None:
    shipped = sorted(paths.SHIPPED.glob("*/*/sm_identity.0.*.parquet"))
    print("| Die | One shot | Three shots | Unsure | Sure and wrong | After the step |")
    for path in [Path(name) for name in sys.argv[1:]] or shipped:
        observation = store.read(path)
        table = ProbeTable(observation.columns)
        model = methods.train_any_pages(table)
        shots = table.by_loads(OTHER_PAGES, QUARTERS)[-1]
        joined = shots.joined(3) or shots
        answers, sure = model.predict_and_check(joined.values)
        outcomes = [
            model.predict(shots.values) == shots.sms,
            answers == joined.sms,
            ~sure,
            sure & (answers != joined.sms),
            model.predict(CLOCK_STEP * joined.values) == joined.sms,
        ]
        cells = " | ".join(f"{np.mean(outcome):.1%}" for outcome in outcomes)
        print(f"| `{observation.provenance.device.name}` | {cells} |")


if __name__ == "__main__":
    main()
