"""One die's measurements, in the formats that simulators read. See docs/simulators.md."""

EXPERIMENTS = ("map", "topology", "hierarchy", "slice_hash", "bandwidth", "sets", "tlb")
