"""SM identity on the shipped dies, as measured and after a planted step of the clock.

python -m benchmarks.sm_identity
"""

import numpy as np

from l2atlas import paths
from l2atlas.arrays import Floats, Ints
from l2atlas.experiments.sm_identity import methods
from l2atlas.experiments.sm_identity.probes_by_sm import ProbeTable
from l2atlas.experiments.sm_identity.spec import HISTOGRAM, OTHER_PAGES, QUARTERS, SAME_PAGES
from l2atlas.models.sm_classifiers import UNSURE, AnyPagesClassifier, HistogramClassifier
from l2atlas.observations import store

STEP = 1.01
DRIFT = 0.2  # Cycles in each quarter: about what a real step did on h100-43e9fb34.


def stepped(counts: Floats, first_cycle: int) -> Floats:
    """Histograms whose loads each take STEP times as long, rounded up or down at random."""
    bins = np.eye(counts.shape[-1])
    target = np.minimum((first_cycle + np.arange(len(bins))) * STEP - first_cycle, len(bins) - 1)
    up = np.random.default_rng(0).binomial(counts.astype(int), target % 1)
    lower, upper = (bins[rounded(target).astype(int)] for rounded in (np.floor, np.ceil))
    return np.asarray((counts - up) @ lower + up @ upper)


def drifted(quarters: Floats) -> Floats:
    """After the step, with a change of spread that all lines of a probe share."""
    drift = np.random.default_rng(0).normal(0, DRIFT, (len(quarters), 1, 4))
    return np.asarray(STEP * quarters + drift - drift.mean(axis=-1, keepdims=True))


def scores(
    model: HistogramClassifier | AnyPagesClassifier, plain: Floats, step: Floats, sms: Ints
) -> str:
    alone = np.concatenate([model.predict(probe[None]) for probe in step])
    answers = (model.predict(plain), model.predict(step), alone)
    return " / ".join(f"{np.mean(own == sms):.1%}" for own in answers)


def main() -> None:
    print("Each cell: as measured / after the step / after it, one probe at a time")
    print("| Die | Same pages | Other pages, one shot | Three shots | Unsure / wrong | Drifted |")
    for path in sorted(paths.SHIPPED.glob("*/*/sm_identity.0.*.parquet")):
        table = ProbeTable(store.read(path).columns)
        known, anywhere = methods.train_histograms(table, None), methods.train_any_pages(table)
        same = table.by_loads(SAME_PAGES, HISTOGRAM)[-1]
        cells = [scores(known, same.values, stepped(same.values, known.first_cycle), same.sms)]
        other = table.by_loads(OTHER_PAGES, QUARTERS)[-1]
        for probes in filter(None, (other, other.joined(3))):
            quarters = probes.values
            cells.append(scores(anywhere, quarters, STEP * quarters, probes.sms))
        sure = anywhere.predict_if_sure(quarters)
        wrong = (sure != UNSURE) & (sure != probes.sms)
        cells.append(f"{np.mean(sure == UNSURE):.1%} / {wrong.mean():.1%}")
        cells.append(f"{np.mean(anywhere.predict(drifted(quarters)) == probes.sms):.1%}")
        print(f"| `{path.parts[-3]}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
