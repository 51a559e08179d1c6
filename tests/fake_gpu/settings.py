"""What a test can choose about the synthetic GPU."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class Settings:
    # The host.
    dies: tuple = ("a",)  # One device each; CUDA_VISIBLE_DEVICES picks among them.
    nodes: dict = field(default_factory=dict)  # Slurm node name -> the settings that differ there.
    mig: bool = False
    mps: bool = False
    broken: str | None = None  # "driver", "cupy", "nvrtc", "nvml", "cooperative" or "launch".
    lacks: str | None = None  # "ipc", "clusters" or "sharing".
    hold: str | None = None  # While this path exists, probes wait, and touch `<path>.<die>.<pid>`.
    nvrtc_architectures: tuple = (75, 80, 86, 89, 90, 100, 120)
    cuda12: bool = False  # Whether the bindings are those of CUDA 12.

    # The die. profiles.py has those of some real cards.
    model: str = "Synthetic S1"
    compute_capability: tuple = (9, 0)
    partitions: int = 2  # With one, the map is nearly additive, as the L40's.
    dram_gb_per_second: float = 3350.0
    sm_ids: tuple = (0, 1, 2, 3, 4, 5, 8, 9, 10, 11, 12, 13)
    slices: int = 8
    l2_bytes: int = 1 << 20
    page_bytes: int = 1 << 16

    # Its clock. A factor scales the SM clock, and with it every latency in cycles.
    mhz: float = 1500.0
    clock_factor: float = 1.0  # Change it in a test to plant a lasting step.
    clock_steps: tuple = ()  # (first launch, last launch, factor), counting launches that time L2.
    clock_hops: tuple = (1.0,)  # Factors, among which it hops at random
    hop_seconds: float = 0.2  # this often.
    timer_ns: int = 1  # A tick of %globaltimer.

    # Others who use it.
    other_processes: int = 0
    busy_dies: tuple = ()  # Those that another process computes on.
    display: bool = False
    drawing_processes: int = 0  # Those that are both graphics and compute.
    nvml_hides: str | None = None  # "others", as in a container, or "all", as under WSL.
    neighbour_hz: float = 0.0  # How often another process takes the GPU,
    neighbour_ns: int = 400_000  # and for how long.
    preempt: float = 0.0  # Chance per turn that one window is interrupted,
    migrate: float = 0.0  # and that the block ends on another SM.
    other_traffic: float = 0.0  # The most cycles by which another stream delays a fast map's step.
    crowded_launches: tuple = ()  # Those that put two blocks on one SM.

    # Its memory.
    memory_type: int = 2  # The cudaMemoryType of every pointer.
    page_shift: int = 0  # Change it in a test to move every buffer to other physical pages.
    partition_mask: int = 0  # What map_partitions finds. No mask fits the slices' random hash.

    # Faults of the fast map, in cycles, while several SMs are at work.
    crowding: float = 0.0  # On every cell.
    unlucky_lines: float = 0.0  # On every fiftieth line.
    cold_lines: float = 0.0  # Up to this much, on the first window of every line.
    phantom: float = 0.0  # On half the lines of one slice.
    collisions: list = field(default_factory=list)  # One for each full-length sweep, until used up;
    dips: list = field(default_factory=list)  # and these even with one SM at work.

    lost_tasks: int = 0  # That a planned kernel skips.
