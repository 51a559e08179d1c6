// The serial SM x line latency map.
#include "line_windows.cuh"

L2ATLAS_LINE_KERNEL(time_load, Load)
L2ATLAS_LINE_KERNEL(time_atomic, Atomic)
