# The figures that open the report and the README: a label, and quantities of summary.csv.
L2 slices, by timing: [slices]
Load latency, fastest / mean / slowest (cycles): [load_min, load_mean, load_max]
Atomic latency, near / far partition (cycles): [atomic_near, atomic_far]
R² of the additive model / with one rank-1 term / of wire distance:
  [r2_additive, r2_rank1, r2_distance]
Working set that stays at near latency: [near_capacity_bytes]
Soak (s) / correlation of the map before and after it: [soak_seconds, stability_r]
SM identified from timing, same pages / other pages: [sm_accuracy, sm_accuracy_other_pages]
Fast map against the serial probe, speed-up / error (cycles rms): [fast_map_speedup, fast_map_rms]
Makespan cut at one thread per SM on L2-resident lines, loads / atomics:
  [makespan_cut_load, makespan_cut_atomic]
The same for loads, by a dynamic queue with no map: [makespan_cut_queue]
The same for loads, by the map at full occupancy: [makespan_cut_load_full_occupancy]
Time cut in the sharded-counter example, at full occupancy on L2-resident lines:
  [sharded_counters_cut]
