# The figures of headlines.md and headlines.tex: a label, and quantities of summary.csv.
# With `longest`, a column shows only the runs in which that quantity is about its largest.
# With `where`, only those in which these quantities have these values; one that a run lacks is 0.
L2 slices, by timing: [slices]
Load latency, mean (cycles): [load_mean]
Load latency, fastest / slowest (cycles): [load_min, load_max]
Atomic latency, near / far partition (cycles): [atomic_near, atomic_far]
R² of the additive model / with one rank-1 term, one fit for the die: [r2_additive, r2_rank1]
R² of wire distance / one rank-1 term / distance with no geometry, a fit per partition:
  [r2_distance, r2_cells_rank1, r2_distance_null]
Working set that stays at near latency: [near_capacity_bytes]
Soak (s) / correlation of the map before and after it:
  { quantities: [soak_seconds, stability_r], longest: soak_seconds }
SM identified from timing, same pages / other pages: [sm_accuracy, sm_accuracy_other_pages]
Fast map against the serial probe, speed-up / error (cycles rms):
  { quantities: [fast_map_speedup, fast_map_rms], where: { fast_map_of_first_release: 0 } }
The same with the slower fast map of release 0.1.0:
  { quantities: [fast_map_speedup, fast_map_rms], where: { fast_map_of_first_release: 1 } }
Makespan cut by the map at one thread per SM, loads / atomics / working set:
  [makespan_cut_load, makespan_cut_atomic, makespan_working_set_bytes]
The same at full occupancy, loads / atomics (below zero is a loss):
  [makespan_cut_load_full_occupancy, makespan_cut_atomic_full_occupancy]
Cut by the paper's policy / a queue with no map, loads at one thread per SM:
  [makespan_cut_weighted, makespan_cut_queue]
Cut by that queue, loads at full occupancy: [makespan_cut_load_full_occupancy_queue]
Time cut in the sharded-counter example / threads per SM / working set:
  [sharded_counters_cut, sharded_counters_threads_per_sm, sharded_counters_bytes]
Runs that repay its set-up: [sharded_counters_repaid_runs]
Time cut in the list look-up example against a rival with cache hints, large / small lists:
  quantities: [list_lookups_cut, list_lookups_small_cut]
  where: { list_lookups_weak_baseline: 0, list_lookups_small_weak_baseline: 0 }
Lines given their slice by the hash / timed lines per page:
  [slice_hash_accuracy, slice_hash_lines_per_page]
Bandwidth of one SM / one slice / all of L2 / between partitions, both ways (GB/s):
  [bandwidth_sm, bandwidth_slice, bandwidth_l2, bandwidth_between_partitions]
Speed-up by keeping to a partition, median in its band, look-ups / scatter-adds / embedding bags:
  [locality_lookup_speedup, locality_scatter_speedup, locality_bag_speedup]
The same at worst, over all sizes: [locality_worst_speedup]
