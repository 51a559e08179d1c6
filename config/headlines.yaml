# The figures of headlines.md and headlines.tex: a label, and quantities of summary.csv.
# With `longest`, a column shows only the runs in which that quantity is about its largest.
L2 slices, by timing: [slices]
Load latency, mean: [load_mean]
Load latency, fastest / slowest: [load_min, load_max]
Atomic latency, near / far partition: [atomic_near, atomic_far]
R² of the additive model / with one rank-1 term, one fit for the die: [r2_additive, r2_rank1]
R² of wire distance / one rank-1 term / distance with no geometry, a fit per partition:
  [r2_distance, r2_cells_rank1, r2_distance_null]
Working set that stays at near latency: [near_capacity_bytes]
Soak / correlation of the map before and after it:
  { quantities: [soak_seconds, stability_r], longest: soak_seconds }
SM identified from timing, same pages / other pages: [sm_accuracy, sm_accuracy_other_pages]
Probes that name a wrong SM and are sure of it: [sm_wrong_if_sure]
Fast map against the serial probe, speed-up / error: [fast_map_speedup, fast_map_rms]
Time saved by the map at one thread per SM, loads / atomics / working set:
  [makespan_cut_load, makespan_cut_atomic, makespan_working_set_bytes]
The same at full occupancy, loads / atomics (below zero is a loss):
  [makespan_cut_load_full_occupancy, makespan_cut_atomic_full_occupancy]
Saved by the paper's policy / a queue with no map, loads at one thread per SM:
  [makespan_cut_weighted, makespan_cut_queue]
Saved by that queue, loads at full occupancy: [makespan_cut_load_full_occupancy_queue]
Time saved in the sharded-counter example / threads per SM / working set:
  [sharded_counters_cut, sharded_counters_threads_per_sm, sharded_counters_bytes]
Runs that repay its set-up: [sharded_counters_repaid_runs]
Time saved in the list look-up example, large / small lists: [list_lookups_cut, list_lookups_small_cut]
Lines given their slice by the hash / timed lines per page:
  [slice_hash_accuracy, slice_hash_lines_per_page]
Bandwidth of one SM / one slice / all of L2 / between partitions, both ways:
  [bandwidth_sm, bandwidth_slice, bandwidth_l2, bandwidth_between_partitions]
Speed-up by keeping to a partition, median in its band, look-ups / scatter-adds / embedding bags:
  [locality_lookup_speedup, locality_scatter_speedup, locality_bag_speedup]
The same at worst, over all sizes: [locality_worst_speedup]
Look-ups called from Python, speed over PyTorch's: [locality_eager_lookup_speedup]
Ways / sets in a slice / accesses that the cache model predicts:
  [l2_ways, l2_sets_per_slice, cache_model_accuracy]
First-level TLB, entries / memory for each / cost of a miss:
  [tlb_entries, tlb_entry_bytes, tlb_miss_cycles]
