# Each quantity in plain words. One that is not here is worded from its name.

# map
sms: SMs
slices: Slices of L2
slices_resolved: The count of slices is confirmed
partitions: Partitions of L2
load_mean: Latency of a load, mean
load_min: Latency of a load, fastest SM and slice
load_max: Latency of a load, slowest SM and slice
load_range: Slowest less fastest, as a share of the fastest
sm_mean_spread: Slowest SM's mean less the fastest SM's
atomic_near: Latency of an atomic in the near partition
atomic_far: Latency of an atomic in the far partition
r2_additive: R² of the additive model
r2_rank1: R² with one rank-1 term added
r2_additive_per_address: R² of the additive model, with each address as a slice
r2_rank1_per_address: R² with one rank-1 term, with each address as a slice
noise_per_sm: Noise of an SM's mean between launches
noise_per_sm_relative: Noise of an SM's mean, less what moves all SMs alike
noise_fixed_loads: Noise of an SM's mean over 65,536 loads
noise_steady_clocks: Noise of an SM's mean, with clock drift fitted out
noise_per_cell: Noise of one SM on one line
load_noise_share: Noise as a share of the map's variance
loads_per_sm: Loads of each SM in a launch
sm_clock: SM clock
sm_clock_spread: Change of the SM clock during the run
timer_overhead: Overhead of the timer
turns_repeated: Turns that were disturbed and repeated
turns_bad: Turns that stayed disturbed
probe_time_in_loads: Share of the probe's time spent in timed loads
other_pages_rms: Difference from a map on other pages, rms
gpu_models: GPU models compared
smallest_model_range: Smallest range of latency on any model
between_models_r: Highest correlation of SM means, cards of two models
within_model_r: Highest correlation of SM means, cards of one model

# patterns
patterns_r: Correlation of the least alike patterns, slices weighted equally
patterns_r_unweighted: Correlation of the least alike patterns, on lines as they come
patterns_r_one_address: Lowest correlation of a single address with a pattern
patterns_null_r: Correlation with the SMs shuffled
patterns_slices: Slices found

# stability
stability_r: Correlation of SM means before and after the load
stability_rms: Change of the map after the load, rms
stability_r_during: Correlation with the map taken under load
stability_r_rescaled_during: Correlation with the map under load, with the clock fitted out
soak_seconds: Length of the load
soak_bandwidth: Memory traffic under load
soak_utilisation: Use of the SMs under load
soak_memory_utilisation: Use of the memory under load
soak_power: Power under load
soak_temperature: Temperature under load
soak_sm_clock: SM clock under load

# capacity
capacity_plateaus: Plateaus of latency
l1_latency: Latency of L1
l1_capacity_bytes: Largest working set at L1's latency
l2_near_latency: Latency of near L2
near_capacity_bytes: Largest working set at near L2's latency
l2_far_latency: Latency on the far plateau
far_capacity_bytes: Largest working set on the far plateau
l2_far_hit_latency: Latency of a hit in the far partition
dram_latency: Latency of DRAM
capacity_sampling_error: Error from timing only part of a chain, on the plateaus
capacity_sampling_error_at_knees: Error from timing only part of a chain, just past the knees

# line_tag
line_bytes: Size of a line
line_knee_spread: How far the knees of one repeat still differ at that size

# prefetch
prefetch_knee_shift: Largest shift of the capacity knee by a modifier
prefetch_followed: Modifiers that bring in the size asked for
cold_miss_bytes: Bytes that a plain miss brings in
cold_miss_bytes_64b: Bytes that a miss with L2::64B brings in
cold_miss_bytes_128b: Bytes that a miss with L2::128B brings in
cold_miss_bytes_256b: Bytes that a miss with L2::256B brings in
cold_miss_bytes_256b_least: Bytes that a miss with L2::256B brings in, at the worst place in a block

# persisting
persisting_saving: Latency that the window saves
persisting_latency: Latency of the hot set after a stream, with the window
persisting_late_latency: Latency of the hot set after a stream, if the window is set late
persisting_default_latency: Latency of the hot set after a stream, with no window
persisting_warm_latency: Latency of the hot set with no stream
persisting_capacity_bytes: Largest hot set that the window protects
set_aside_bytes: L2 set aside for persisting lines

# hierarchy
hierarchy_shared_latency: Latency of shared memory
hierarchy_constant_latency: Latency of the constant cache
hierarchy_l1_latency: Latency of L1
hierarchy_read_only_latency: Latency of a read-only load
hierarchy_texture_latency: Latency of a texture fetch
hierarchy_l2_near_latency: Latency of near L2
hierarchy_l2_far_hit_latency: Latency of a hit in far L2
hierarchy_l2_far_plateau_latency: Latency on the far plateau
hierarchy_dram_latency: Latency of DRAM
hierarchy_dram_near_latency: Latency of DRAM behind the near partition
hierarchy_dram_far_latency: Latency of DRAM behind the far partition
hierarchy_sm_clock: SM clock
hierarchy_shared_throughput: Throughput of shared memory
hierarchy_l1_throughput: Throughput of L1
hierarchy_l1_fill_bytes: Bytes that a miss brings into L1
hierarchy_l2_fill_bytes: Bytes that a miss brings into L2
hierarchy_l1_second_trip: A second load of a line on its way to L1 makes another trip
hierarchy_l2_second_trip: A second load of a line on its way to L2 makes another trip
hierarchy_store_writes_through: A store writes through L1 to L2
hierarchy_store_allocates_l1: A store puts its line in L1
hierarchy_store_allocates_l2: A store puts its line in L2
hierarchy_partial_store_fetches: A store to part of a sector fetches the rest
hierarchy_l1_outlives_l2: A line can stay in L1 after it leaves L2
hierarchy_l1_capacity_bytes: Capacity of L1
hierarchy_l1_cyclic_hits_just_past: L1 hits just past its capacity, in cyclic order
hierarchy_l1_random_hits_just_past: L1 hits just past its capacity, in random order
hierarchy_l1_like_lru: L1 evicts like LRU
hierarchy_l2_capacity_bytes: Capacity of L2 for one SM
hierarchy_l2_cyclic_hits_just_past: L2 hits just past its capacity, in cyclic order
hierarchy_l2_random_hits_just_past: L2 hits just past its capacity, in random order
hierarchy_l2_like_lru: L2 evicts like LRU
hierarchy_spread_costs_more: A warp's L1 hit costs more if it spans many lines
hierarchy_spread_own_banks_busy: Time that a load of 32 lines occupies L1, lanes on different banks
hierarchy_spread_own_banks_wait: Extra wait for a load of 32 lines, lanes on different banks
hierarchy_spread_one_bank_busy: Time that a load of 32 lines occupies L1, lanes on one bank
hierarchy_spread_one_bank_wait: Extra wait for a load of 32 lines, lanes on one bank
hierarchy_row_sum_steps: The cost of spanning many lines shows in a sum of rows
hierarchy_row_sum_slowdown: Time to sum rows over time to sum columns
hierarchy_inconclusive: Questions left open

# topology
tpc_pairs: Pairs of SMs (TPCs) found by timing
tpc_accuracy: Pairs that agree with the SM numbers
gpcs: GPCs
sms_in_clusters: SMs that thread block clusters reached
counter_groups: Groups of SMs that share a clock counter
gpc_counter_agreement: Agreement of those groups with the GPCs
gpc_timing_agreement: SMs whose most alike TPC is in their GPC
gpc_timing_chance: SMs whose most alike TPC is in their GPC, by chance
gpc_timing_overlap: Overlap of the GPCs with groups made from timing
partition_mask: Address bits whose parity gives the partition
hash_accuracy: Lines whose partition those bits give
hash_accuracy_other_pages: Lines of other pages whose partition those bits give
halves_r: Correlation between the two halves of the SMs
best_shift: Shift of the SM numbers that correlates best
best_shift_r: Correlation at that shift
mirror_r: Correlation for the best pairing across the partitions
mirror_r_shuffled: Correlation for the best pairing of shuffled means
mirror_r_far_cells: Correlation for the best pairing, on latencies that the search did not see
r2_distance: R² of wire distance on a plane
r2_distance_1d: R² of distance along a line
r2_distance_null: R² of wire distance on a map with no geometry
r2_cells_additive: R² of the additive model, fitted to each partition
r2_cells_rank1: R² with one rank-1 term, fitted to each partition
r2_cells_rank2: R² with two rank-1 terms, fitted to each partition
r2_cells_rank3: R² with three rank-1 terms, fitted to each partition

# slice_hash
slice_hash_accuracy: Lines whose slice the hash gives
slice_hash_accuracy_shuffled: Lines whose slice a hash gives if fitted to shuffled labels
slice_hash_lines_per_page: Lines timed in a page, typically
slice_hash_most_lines_per_page: Lines timed in a page, at most
slice_hash_modulus: Rows of the hash's table
slice_hash_slices: Slices in the hash
slice_hash_serial_slices: Slices that the serial probe found
slice_hash_training_agreement: Training labels that the hash repeats
slice_hash_learning_seconds: Time to learn the hash
buffer_map_by_hash_accuracy: Lines of a buffer that are mapped rightly by the hash
buffer_map_by_hash_seconds_per_gib: Time to map 1 GiB by the hash

# sets
l2_ways: Ways of a set
l2_sets_per_slice: Sets in a slice
l2_dirty_ways: Ways that can be dirty
l2_persisting_ways: Ways that can persist, at the default set-aside
l2_directory_sets: Sets in a slice's directory of copies
l2_directory_ways: Entries that a set of that directory keeps
l2_measured_bytes: Size of L2, from its slices, sets and ways
set_hash_accuracy: Lines of unseen pages whose set the hash gives
set_hash_scored: Lines on which the hash was scored
set_hash_unlabelled: Lines whose set timing did not show
l2_policy_agreement: Loads that agree with the best replacement policy
cache_model_accuracy: Accesses whose hit or miss the model predicts
cache_model_worst_accuracy: Accesses that the model predicts, on its worst trace
cache_model_accuracy_one_launch: Accesses that the model predicts in a single launch
cache_model_accuracy_fully_associative: Accesses that a fully associative LRU predicts
cache_model_accuracy_shuffled: Accesses that the model predicts with its sets shuffled
cache_model_capacity_error: Largest error of the predicted capacity curve
cache_model_persisting_latency: Predicted latency of persisting lines

# tlb
tlb_levels: Levels of TLB found
tlb_span_bytes: Memory that the probe spanned
tlb_entries: Entries of the first-level TLB
tlb_entry_bytes: Memory that one entry covers
tlb_miss_cycles: Cost of a miss in the first-level TLB

# bandwidth
bandwidth_sm: Bandwidth of one SM
bandwidth_sm_per_cycle: Bandwidth of one SM, per cycle
bandwidth_tpc: Bandwidth of one TPC
bandwidth_tpc_per_cycle: Bandwidth of one TPC, per cycle
bandwidth_gpc: Bandwidth of one GPC
bandwidth_gpc_per_cycle: Bandwidth of one GPC, per cycle
bandwidth_slice: Bandwidth of one slice
bandwidth_slice_per_cycle: Bandwidth of one slice, per cycle
bandwidth_l2: Bandwidth of L2
bandwidth_l2_per_cycle: Bandwidth of L2, per cycle
bandwidth_l2_near: Bandwidth of L2 on near lines
bandwidth_l2_near_per_cycle: Bandwidth of L2 on near lines, per cycle
bandwidth_l2_shared: Bandwidth of L2 if all SMs read the same lines
bandwidth_l2_shared_per_cycle: Bandwidth of L2 on the same lines, per cycle
bandwidth_between_partitions: Bandwidth between the partitions, both ways
bandwidth_between_partitions_per_cycle: Bandwidth between the partitions, both ways, per cycle
bandwidth_between_partitions_one_way: Bandwidth between the partitions, one way
bandwidth_between_partitions_one_way_per_cycle: Bandwidth between the partitions, one way, per cycle
bandwidth_dram: Bandwidth of DRAM
bandwidth_dram_per_cycle: Bandwidth of DRAM, per cycle
slice_port_bytes: Width of a slice's port (inferred)
l2_clock_implied: L2 clock that this width implies
idle_map_limit_load_under_l2: Share of peak L2 traffic up to which the map of loads holds
idle_map_limit_atomic_under_l2: Share of peak L2 traffic up to which the map of atomics holds
idle_map_limit_load_under_dram: Share of peak DRAM traffic up to which the map of loads holds
idle_map_limit_atomic_under_dram: Share of peak DRAM traffic up to which the map of atomics holds
sm_to_sm_latency: Latency to another SM's shared memory, median
sm_to_sm_latency_min: Latency to another SM's shared memory, lowest
sm_to_sm_latency_max: Latency to another SM's shared memory, highest
sm_to_self_latency: Latency to the SM's own shared memory by the same path
bandwidth_launches_repeated: Launches that were disturbed and repeated

# sm_identity
sm_accuracy: SM named by our probe
sm_accuracy_other_pages: SM named by our longer probe, on other pages
sm_wrong_if_sure: Probes on other pages that name a wrong SM and are sure of it
sm_unsure: Probes on other pages that answer “unsure”
sm_accuracy_means: SM named by a forest on mean latencies (the paper's method, reconstructed)
sm_accuracy_centroid: SM named by the nearest centroid
sm_accuracy_histograms_other_pages: SM named by our short probe, on other pages
sm_accuracy_means_other_pages: SM named by the forest, on other pages
sm_accuracy_shuffled: SM named after training on shuffled labels
sm_accuracy_tpc: TPC named by our probe
sm_accuracy_partition: Partition named by our probe
sm_chance: SM named by chance
sm_probe_seconds: Time for one probe
sm_probe_seconds_other_pages: Time for one longer probe
sm_training_loads: Loads of each SM in training
sm_identity_clock_spread: Change of the SM clock between training and test

# die_identity
same_die_residual: Difference between two maps of one die
same_die_threshold: Difference below which two maps share a floor plan
other_pages_residual: Difference of a die from itself on other pages
cards: Cards compared
cards_of_one_model: Most cards of one model
floor_plans: Distinct floor plans
cards_told_apart: Pairs of cards that are told apart
floor_plan_recognised: Pairs of maps of one die that are recognised as one floor plan
die_means_tests: Tests of the paper's classifier, reconstructed
die_accuracy_means: Card named by that classifier
die_accuracy_means_other_pages: Card named by that classifier, on other pages
between_cards_r: Median correlation of SM means between cards of one model

# makespan
fast_map_speedup: Speed of the fast map over the serial probe
fast_map_seconds: Time for a fast map
fast_map_rms: Error of the fast map, rms
fast_map_rms_worst: Error of the fast map in the worst repeat, rms
fast_map_slices: Slices that the fast map found
fast_map_serial_slices: Slices that the serial probe found
fast_map_same_slices: Repeats in which both found the same slices
fast_map_fallbacks: Times that the fast map fell back to serial turns
buffer_map_bytes: Size of the buffer mapped
buffer_map_seconds: Time to map that buffer
buffer_map_seconds_per_gib: Time to map 1 GiB by timing every line
buffer_map_rms: Error of the buffer's map, rms
planning_seconds: Time to plan the tasks
planning_seconds_million: Time to plan a million tasks
makespan_cut_load: Time saved on loads by the nearest SMs
makespan_cut_load_against_queue: Time saved on loads by the nearest SMs, against a queue
makespan_cut_load_full_occupancy: Time saved on loads by the nearest SMs, at full occupancy
makespan_cut_load_full_occupancy_queue: Time saved on loads by a queue, at full occupancy
makespan_cut_load_full_occupancy_spread: Time saved on loads by the near partition, at full occupancy
makespan_cut_load_largest_set: Time saved on loads by the nearest SMs, largest working set
makespan_cut_load_largest_set_spread: Time saved on loads by the near partition, largest working set
makespan_cut_atomic: Time saved on atomics by the nearest SMs
makespan_cut_atomic_against_queue: Time saved on atomics by the nearest SMs, against a queue
makespan_cut_atomic_full_occupancy: Time saved on atomics by the nearest SMs, at full occupancy
makespan_cut_atomic_full_occupancy_queue: Time saved on atomics by a queue, at full occupancy
makespan_cut_atomic_full_occupancy_spread: Time saved on atomics by the near partition, at full occupancy
makespan_cut_atomic_largest_set: Time saved on atomics by the nearest SMs, largest working set
makespan_cut_atomic_largest_set_spread: Time saved on atomics by the near partition, largest working set
makespan_cut_moved: Time saved on loads by moving the data near its SM
makespan_cut_queue: Time saved on loads by a queue
makespan_cut_shuffled: Time saved on loads by a shuffled map
makespan_cut_spread: Time saved on loads by the near partition
makespan_cut_weighted: Time saved on loads by giving faster SMs more tasks
makespan_working_set_bytes: Working set of the tasks
makespan_full_occupancy_threads: Threads per SM at full occupancy
list_lookups_cut: List look-ups, time saved
list_lookups_repaid_runs: List look-ups, runs that repay the set-up
list_lookups_threads_per_sm: List look-ups, threads per SM
list_lookups_bytes: List look-ups, working set
list_lookups_small_cut: Small list look-ups, time saved
list_lookups_small_repaid_runs: Small list look-ups, runs that repay the set-up
list_lookups_small_threads_per_sm: Small list look-ups, threads per SM
list_lookups_small_bytes: Small list look-ups, working set
sharded_counters_cut: Sharded counters, time saved
sharded_counters_repaid_runs: Sharded counters, runs that repay the set-up
sharded_counters_threads_per_sm: Sharded counters, threads per SM
sharded_counters_bytes: Sharded counters, working set

# locality
locality_lookup_speedup: Look-ups, speed over the best kernel without a map
locality_scatter_speedup: Scatter-adds, speed over the best kernel without a map
locality_bag_speedup: Embedding bags, speed over the best kernel without a map
locality_eager_lookup_speedup: Look-ups called from Python, speed over PyTorch's
locality_worst_speedup: Worst speed over the best kernel without a map
locality_worst_speedup_over_library: Worst speed over PyTorch's or CuPy's op
locality_worst_eager_excess: Most that a call from Python takes beyond 1.05x PyTorch's time
partition_map_seconds_per_gib: Time to map the partitions of 1 GiB
partition_map_first_seconds: Time for a process's first map
partition_map_wrong_lines: Lines that the map put in the wrong partition
