"""Grouping many maps by floor plan without comparing every pair."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations

import numpy as np

from l2atlas.experiments.die_identity.spec import Analysis
from l2atlas.models.identity.comparison import Comparison, Thresholds, compare
from l2atlas.models.identity.fingerprint import Fingerprint, without_clock

Pairs = dict[tuple[int, int], Comparison]


class Fleet:
    """The fingerprints of many maps. A member is an index into them."""

    def __init__(self, dies: list[Fingerprint], settings: Analysis) -> None:
        thresholds = Thresholds(**settings.thresholds.model_dump())
        self._dies, self._settings = dies, settings
        self._sm_means = [without_clock(die.sm_means()) for die in dies]
        self._compare = cache(lambda first, second: compare(dies[first], dies[second], thresholds))

    def group(self, members: Sequence[int]) -> tuple[list[int], Pairs]:
        """Each member's floor plan, and the comparisons. A large fleet compares likely twins."""
        founders: list[int] = []  # The first member of each floor plan.
        plans, pairs = [], []
        for member in members:
            for founder in self._likeliest(member, founders):
                pairs.append((founder, member))
                if self._compare(founder, member).floor_plan == "same":
                    break
            else:
                founders.append(founder := member)
            plans.append(founders.index(founder))
        if len(members) <= self._settings.all_pairs_up_to:
            pairs = list(combinations(members, 2))
        return plans, {pair: self._compare(*pair) for pair in sorted(pairs)}

    def _likeliest(self, member: int, others: list[int]) -> list[int]:
        """The likeliest twins: they have the member's SMs, and their SM means correlate best."""
        sms, sm_means = self._dies[member].sms, self._sm_means[member]
        alike = [other for other in others if np.array_equal(self._dies[other].sms, sms)]
        alike.sort(key=lambda other: -float(self._sm_means[other] @ sm_means))
        return alike[: self._settings.candidates]
