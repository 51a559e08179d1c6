# The pages' captions and headings for the CSV tables, which keep their own column names.
# A column is a heading, or a heading and a unit. One that is not here is worded from its name, and
# takes its unit from an ending such as `_cycles`. The unit `code` marks what one would type.

columns:
  op: Operation
  cycles: [Latency, cycles]
  rms_cycles: ["Difference, rms", cycles]
  home: Home of the line
  from_near_l2: [Served by near L2, fraction]
  from_far_l2: [By far L2, fraction]
  from_dram: [By DRAM, fraction]
  working_set_mib: [Working set, MiB]
  cut: [Time saved, fraction]
  models: GPU models
  card_origin: Origin
  truth: The two maps are of
  disturbed: Left out as disturbed

tables:
  map/fits:
    caption: How well the additive model fits launches that it has not seen, as terms are added.
    columns:
      rank1_terms: Rank-1 terms
      r2_slices: [R² over slices, R2]
      r2_per_address: [R² with each address as a slice, R2]
  map/repeats:
    caption: Maps from other processes against the first. The rms difference has a change of clock fitted out, and the mean shift does not.
    columns:
      pages: Physical pages
      cell_r: [Correlation at equal offsets (r), r]
      shift_cycles: [Mean shift, cycles]
      repeat: Process
  map/between_models:
    caption: How alike the SM means of two cards are, within and between GPU models.
    columns:
      first: One model
      second: The other
      pairs: Pairs of cards
      lowest_r: [Lowest r, r]
      median_r: [Median r, r]
      highest_r: [Highest r, r]
  map/chips:
    caption: Whether latency is uneven on both chips of each pair. GPUs of one compute capability count as one chip.
    columns:
      highest_r: [Most alike cards of the two (r), r]
      smallest_range: [Smallest range of latency, fraction]
      smallest_sm_spread: [Smallest gap between SM means, cycles]
  patterns/worst_pairs:
    caption: The least alike pair of patterns under each weighting, beside shuffled SMs.
    columns:
      first: One pattern
      second: The other
      r: [Correlation (r), r]
      low: [95% from, r]
      high: [95% to, r]
      null_r: [Shuffled (r), r]
      null_low: [Shuffled from, r]
      null_high: [Shuffled to, r]
  stability/maps:
    caption: Each map against the one before the load. Rescaling takes out the change of clock.
    columns:
      soak_seconds: [Load so far, s]
      mhz_min: [Lowest clock, MHz]
      mhz_max: [Highest clock, MHz]
      r: [Correlation (r), r]
      r_rescaled: [Rescaled (r), r]
      rms_rescaled: ["Rescaled, rms", cycles]
      change: What changed
  capacity/plateaus:
    caption: The plateaus of latency, and the working set at which each ends.
  capacity/served_from:
    caption: Where single loads are served from on each plateau.
  line_tag/knees:
    caption: The knee at each stride. The stride that gives the least spread is the line size.
    columns:
      low: [95% from, bytes]
      high: [95% to, bytes]
      spread_as_line_size: [Spread if it were the line size, fraction]
  prefetch/modifiers:
    caption: For each modifier, the capacity knee and the bytes that one cold miss brings in.
    columns:
      knee_shift: [Shift of the knee, fraction]
      bytes_after_miss_at_256: [Miss at byte 256, bytes]
      bytes_after_miss_at_352: [At byte 352, bytes]
      bytes_after_miss_at_384: [At byte 384, bytes]
  persisting/served_from:
    caption: Where single loads of the hot set are served from in each case.
  hierarchy/ladder:
    caption: The latency of a dependent load at each level.
  hierarchy/answers:
    caption: Each distinct answer, with the evidence and the control of the first die that gave it.
  topology/partition_hash:
    caption: The address bits whose parity gives a line's partition within its page.
    columns:
      mask: [Mask, code]
      holds: Holds on other pages
  sm_identity/accuracy:
    caption: How often each method names the unit that ran a probe, at its longest probe.
    columns:
      pages: Physical pages
      loads: Loads of each line
      sm: [SM named, fraction]
      tpc: [TPC named, fraction]
      partition: [Partition named, fraction]
  die_identity/confusion:
    caption: How many pairs of maps timing tells apart. A pair with one floor plan stays undecided.
  die_identity/closest_pairs:
    caption: Pairs of maps, the most alike first.
    columns:
      first: One map
      second: The other
      residual_cycles: ["Residual, rms", cycles]
      per_sm_r: [Correlation of SM means (r), r]
  die_identity/margins:
    caption: The pair of cards that is hardest to tell apart, for each GPU model.
    columns:
      margin: [Margin, ratio]
      closest_cycles: [Their distance, cycles]
      own_cycles: [A card from itself, cycles]
      closest_resolved: Their slices are resolved
      closest_r: [Their correlation (r), r]
      closest_pair: Pair with the least margin
      twin_pairs: Pairs with one floor plan
      classifier_same_pages: ["Reconstructed classifier, same pages", fraction]
      classifier_other_pages: ["Reconstructed classifier, other pages", fraction]
  makespan/policies:
    caption: Time saved by each policy against an equal split of the tasks; below zero is a loss.
    columns:
      measured_ms: [Time, ms]
      low: [95% from, fraction]
      high: [95% to, fraction]
      predicted_cut: [Predicted, fraction]
  makespan/examples:
    caption: The example kernels against the best version tried without a map; below zero is a loss.
    columns:
      example: [Example, code]
      best_without_map: Best version without a map
      without_map_us: [Without a map, µs]
      with_map_us: [With it, µs]
      low: [95% from, fraction]
      high: [95% to, fraction]
      setup_s: [Set-up, s]
      repaid_after_runs: Runs that repay it
  slice_hash/form:
    caption: The form of the hash that was fitted.
    columns:
      block_bytes: [The row advances every, bytes]
      modulus: Rows
      masks: [Masks of the column's bits, code]
      entries: Entries of the table
      fewest_of_a_slice: Fewest for one slice
      most_of_a_slice: Most for one slice
  slice_hash/scores:
    caption: Lines of another allocation that are given their true slice.
    columns:
      accuracy: [Right, fraction]
      low: [95% from, fraction]
      high: [95% to, fraction]
  bandwidth/paths:
    caption: The rate of reads along each path, against the hardware's limit where one is known.
    columns:
      gb_per_s: [Rate, GB/s]
      bytes_per_sm_cycle: [For each SM cycle, B]
      limit: Limited by
      limit_gb_per_s: [That limit, GB/s]
  locality/bands:
    caption: >-
      Each op's speed over that of the best kernel without a map, at the table sizes that it is
      meant for; below 1x is a loss.
    columns:
      op: [Op, code]
      speedup: [Speed, ratio]
      low: [95% from, ratio]
      high: [95% to, ratio]
      partitioned: [Always by partition, ratio]
      swapped: [With partitions swapped, ratio]
      over_library: [Over the library's, ratio]
      due_to_partitions: [Gain due to partitions, fraction]
  locality/costs:
    caption: What each op costs in set-up, and in energy and host time for one call.
    columns:
      op: [Op, code]
      table_over_l2: [Table over the size of L2, ratio]
      calls_to_repay: Calls that repay mapping the table
      calls_to_repay_first: Calls that repay a process's first map
      ops_uj: [Energy, µJ]
      ops_uj_low: [95% from, µJ]
      ops_uj_high: [95% to, µJ]
      plain_uj: [Energy of the best kernel without a map, µJ]
      library_uj: [Energy of the library's, µJ]
      ops_host_us: [Time on the host, µs]
      library_host_us: [The library's time on the host, µs]
  locality/calls:
    caption: >-
      Each op's speed over that of the library's own, at the worst and the best size; below 1x is a
      loss.
    columns:
      op: [Op, code]
      data: Type and indices
      graph_worst: ["In a CUDA graph, worst", ratio]
      graph_best: ["In a CUDA graph, best", ratio]
      eager_worst: ["From Python, worst", ratio]
      eager_best: ["From Python, best", ratio]
  sets/policies:
    caption: How well each candidate for the replacement policy agrees with single timed accesses.
    columns:
      agreement: [Accesses that agree, fraction]
  sets/persisting:
    caption: The ways of a set that keep their lines under a stream, at each set-aside.
    columns:
      set_aside_bytes: [Set-aside, bytes]
  sets/traces:
    caption: The share of single accesses whose hit or miss each model predicts, for each trace.
    columns:
      bytes: [Working set, bytes]
      model: [Our model, fraction]
      one_launch: ["Our model, on a single launch", fraction]
      fully_associative: [Fully associative LRU, fraction]
      shuffled_sets: [Our model with shuffled sets, fraction]
  tlb/levels:
    caption: Each level of TLB that timing shows.
    columns:
      entry_bytes: [One entry covers, bytes]
      reach_bytes: [All entries cover, bytes]
      miss_cycles: [Cost of a miss, cycles]
      may_cost_more: [Memory ended before the cost levelled off, boolean]
