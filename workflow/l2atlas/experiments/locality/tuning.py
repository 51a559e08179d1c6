"""Searching for the fastest variant of a kernel at one point."""

from collections.abc import Callable, Iterable
from itertools import product

from l2atlas.ops.kernels import KernelVariant, Op

_PASSES = (2, 3, 4, 6, 8, 16)
_HOPELESS = 1.1  # More passes never made up for a variant this much slower than fewer.
_SHAPES = [(256, True), (256, False), (512, True), (1024, True)]
_IN_FLIGHT = (1, 2, 4, 8, 16)
_KEPT = (0.2, 0.3, 0.45, 0.6, 0.75, 0.9)
_FINALISTS, _FINAL_TRIALS = 3, 2

# Between them, these need every build that the search can ask for.
BUILDS = [
    KernelVariant(False, in_flight, passes=2, **loop)
    for in_flight, loop in product(_IN_FLIGHT, ({}, {"apart": True}, {"sorts": True}))
]


def tune(
    op: Op, start: KernelVariant, table_size: float, seconds_of: Callable[[KernelVariant], float]
) -> dict[KernelVariant, float]:
    """The time of each variant that was tried, fastest first.

    Passes and hints both decide what stays in L2, so they are tried in pairs, beside the variants
    that no single change leads to. Then the launch is tuned, and then each of those two again.
    """
    times = {start: seconds_of(start)}

    def timed(variant: KernelVariant) -> float:
        if variant not in times:
            times[variant] = seconds_of(variant)
        return times[variant]

    def best_after(variants: Iterable[KernelVariant]) -> KernelVariant:
        return min([*times, *variants], key=timed)

    def best_after_passes(variants: Iterable[KernelVariant]) -> KernelVariant:
        for variant, apart in product(variants, (False, True)):
            least = timed(variant._replace(passes=1, apart=False, prefetches=False))
            for passes in _PASSES:
                seconds = timed(_with_passes(variant, passes, apart))
                if seconds > _HOPELESS * least:
                    break
                least = min(least, seconds)
        return min(times, key=timed)

    hints = [None, *(kept for kept in _KEPT if kept < table_size)]
    coarse = [None, 0.75 if start.partitioned else 0.3]
    best_after_passes(start._replace(kept=kept, sorts=False) for kept in coarse if kept in hints)
    best = best_after(_distant_variants(op, start.partitioned))
    best = best_after(
        best._replace(in_flight=in_flight, threads=threads, resident=resident)
        for in_flight, (threads, resident) in product(_IN_FLIGHT, _SHAPES)
    )
    best = best_after(best._replace(kept=kept) for kept in hints)
    best = best_after_passes([] if best.sorts else [best])
    if op == "scatter_add" and best.passes > 1 and not best.apart:
        best_after([best._replace(prefetches=not best.prefetches)])

    # One lucky timing must not pick the winner.
    ranked = sorted(times, key=timed)
    finals = {
        variant: sum(seconds_of(variant) for _ in range(_FINAL_TRIALS)) / _FINAL_TRIALS
        for variant in ranked[:_FINALISTS]
    }
    ranked[:_FINALISTS] = sorted(finals, key=finals.__getitem__)
    return {variant: (times | finals)[variant] for variant in ranked}


def _with_passes(variant: KernelVariant, passes: int, apart: bool) -> KernelVariant:
    return variant._replace(passes=passes, apart=apart, prefetches=variant.prefetches and not apart)


def _distant_variants(op: Op, partitioned: bool) -> list[KernelVariant]:
    if op == "embedding_bag":
        return [KernelVariant(partitioned, n, resident=False, sorts=True) for n in (2, 8)]
    # Passes in one launch stay in step only if few warps hold all the indices at once.
    shapes = [(16, 1024)] if partitioned else [(8, 1024), (16, 512)]
    return [
        KernelVariant(partitioned, *shape, passes=passes, prefetches=prefetches)
        for shape, passes, prefetches in product(shapes, (4, 16), {False, op == "scatter_add"})
    ]
