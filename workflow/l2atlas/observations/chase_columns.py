"""The columns of a stored chase. docs/experiments/capacity.md describes them."""

# One row per chase, or per load where loads were timed singly.
CHASE_COLUMNS = {
    "series": "str",
    "bytes": "int64",
    "stride": "int32",
    "rep": "int16",
    "sm": "int16",
    "windows": "int32",
    "loads": "int32",
    "cycles": "int64",
    "timer_cycles": "int32",
    "home_cycles": "int64",
    "turn_cycles": "int64",
    "turn_ns": "int64",
    "status": "int8",  # 0 good, 1 clock moved, 2 preempted.
}
