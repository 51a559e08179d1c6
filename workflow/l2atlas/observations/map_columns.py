"""The columns of a stored serial map."""

# One row per window. The turn_* columns, attempts and status repeat on each row of a turn.
MAP_COLUMNS = {
    "rep": "int16",
    "op": "str",
    "sm": "int16",
    "address": "int64",
    "loads": "int32",
    "window_cycles": "uint32",
    "short_loads": "int32",
    "turn_lines": "int32",
    "turn_short_cycles": "int64",
    "turn_cycles": "int64",
    "turn_ns": "int64",
    "attempts": "int8",
    "status": "int8",  # 0 good, 1 clock moved, 2 preempted.
}
