"""Settings that make the synthetic GPU resemble cards that the project has never run on.

From NVIDIA: the A100's 80 slices in two partitions (its whitepaper), and the B200's 126 MB of L2
(the Blackwell tuning guide). The L40's SMs and L2 are the paper's, and the B200's SMs and DRAM rate
follow a driver's report in pytorch/ao#4002. The other sizes, clocks and rates are the commonly
quoted ones. Timers, hops and the other slice counts are assumed; the B200's is far above Hopper's
on purpose. Latencies are planted, the L40's after the paper.
"""

from l2atlas.sizes import MIB


def _boosting(mhz):
    """A clock that hops among four steps of 15 MHz."""
    return {"mhz": mhz, "clock_hops": [1 - 15 * step / mhz for step in range(4)]}


def _card(model, sms, l2_mib, **others):
    return {
        "model": model,
        "sm_ids": list(range(sms)),
        "l2_bytes": l2_mib * MIB,
        "page_bytes": 2 * MIB,
        **others,
    }


PROFILES = {
    "l40": _card(
        "NVIDIA L40",
        142,
        96,
        slices=48,
        partitions=1,
        compute_capability=(8, 9),
        dram_gb_per_second=864,
        timer_ns=1024,
        **_boosting(2490),
    ),
    "rtx5090": _card(
        "NVIDIA GeForce RTX 5090",
        170,
        96,
        slices=48,
        partitions=1,
        compute_capability=(12, 0),
        dram_gb_per_second=1792,
        timer_ns=1024,
        display=True,
        **_boosting(2407),
    ),
    "a100": _card(
        "NVIDIA A100-SXM4-40GB",
        108,
        40,
        slices=80,
        compute_capability=(8, 0),
        dram_gb_per_second=1555,
        timer_ns=1024,
        mhz=1410,
    ),
    "b200": _card(
        "NVIDIA B200",
        148,
        126,
        slices=184,
        compute_capability=(10, 0),
        dram_gb_per_second=7672,
        timer_ns=32,
        mhz=1965,
    ),
}
