# The claims of: Faruk Alpay and Baris Basaran, "Non-Uniform L2 Cache Latency Across the Streaming
# Multiprocessors of an NVIDIA L40", arXiv 2606.22588 (2026). The published figures are from its
# abstract. They are printed beside ours, and are never an input to a result.
# docs/verdicts.md explains the rules, and workflow/l2atlas/report/verdicts/rules.py their keys.

map_checks: &sound_map # Every turn passed its screening, and the launches agree.
  - { quantity: turns_bad, at_most: 0 }
  - { quantity: slices_resolved, at_least: 1 }
  - { quantity: noise_per_sm, at_most: 0.05 }
quiet_map: &quiet_map # More noise widens the range, and merges slices, which flatters a fit.
  quantity: load_noise_share
  at_most: 0.05
  lack: noise is {} of the map's variance
  step: map an idle GPU with more loads

claims:
  nonuniform:
    statement: L2 hit latency depends on the SM that loads
    experiment: map
    published: 222-339 cycles around 279, a 52% range
    measure: Range of hit latency over SMs and slices, as a share of the fastest
    shown: a range of {}
    bar: at least 5%, and SM means at least 1 cycle apart
    holds:
      - { quantity: load_range, what: the range, at_least: 0.05 }
      - { quantity: sm_mean_spread, what: the gap between SM means, at_least: 1, needs_interval: true }
    requires: [{ <<: *quiet_map, only_for: holds }]
    undecided_step: map with more launches
    sound_if: *sound_map
    beside:
      load_min: fastest
      load_max: slowest
      sm_mean_spread: slowest SM's mean less the fastest's
  noise:
    statement: Repeats agree
    experiment: map
    published: under 0.01 cycles
    measure: Standard deviation between launches of an SM's mean over 65,536 loads
    bar: at most 0.01 cycles
    requires:
      - quantity: loads_per_sm
        at_least: 65536
        lack: a launch gave each SM {} loads, not 65,536
        step: map with the default preset
      - quantity: noise_steady_clocks
        at_least: 0.01
        only_for: differs
        lack: a clock moved between the launches, and with that fitted out the noise is {}
        step: map again when the clocks are steady
    holds: [{ quantity: noise_fixed_loads, what: the noise, at_most: 0.01 }]
    undecided_step: map with more launches
    beside:
      noise_steady_clocks: with the clocks' drift fitted out
      noise_per_cell: of one SM on one line
  additive:
    statement: Latency is a constant plus a term for the SM and a term for the slice
    experiment: map
    published: R² 0.87
    measure: R² of that model over physical slices, on launches that it was not fitted to
    shown: R² {}
    bar: at least 0.82
    requires: [*quiet_map]
    holds:
      - quantity: r2_additive
        what: the fit
        at_least: 0.82
        allowance: &noise { quantity: load_noise_share, cause: noise, step: map an idle GPU with more loads }
    undecided_step: map with more launches
    sound_if: *sound_map
    beside:
      r2_additive_per_address: our reconstruction of the paper's method, with an address as a slice
  rank1:
    statement: One rank-1 term explains most of the rest
    experiment: map
    published: R² 0.98
    measure: R² with that term added, as one fit for the whole die
    shown: R² {}
    bar: at least 0.93
    requires: [*quiet_map]
    holds: [{ quantity: r2_rank1, what: the fit, at_least: 0.93, allowance: *noise }]
    undecided_step: map with more launches
    sound_if: *sound_map
    remarks:
      - { quantity: r2_cells_rank1, at_least: 0.93, only_for: differs, says: One fit for each partition would meet the bar. }
    beside:
      r2_cells_rank1: one fit for each partition
      r2_rank1_per_address: our reconstruction of the paper's method, with an address as a slice
  symmetry:
    statement: The SM term repeats in two halves
    experiment: topology
    published: r 0.999 between two halves of 72 SMs
    measure: Correlation between the mean latencies of the first and the second half of the SMs
    shown: r {}
    bar: at least 0.949
    holds: [{ quantity: halves_r, what: the correlation, at_least: 0.949 }]
    undecided_step: map with more launches
    sound_if: *sound_map
    remarks:
      - quantity: mirror_r
        at_least: 0.949
        only_for: differs
        says: SMs paired across the partitions would meet the bar, but searching for pairs inflates r.
    beside:
      mirror_r: best pairing of the two partitions' SMs
      mirror_r_shuffled: the same search on shuffled means
  patterns:
    statement: Independent access patterns agree per SM
    experiment: patterns
    published: r 1.000
    measure: Correlation over SMs of the two least alike patterns, with slices weighted equally
    shown: r {}
    bar: at least 0.95
    requires:
      - quantity: patterns_slices
        at_least: 2
        only_for: differs
        lack: the slices were not found, so each pattern may have met its own mix of them
        step: measure the patterns on an idle GPU, with more lines
    holds: [{ quantity: patterns_r, what: the correlation, at_least: 0.95 }]
    undecided_step: measure the patterns with more reps and lines
    beside:
      patterns_r_unweighted: our reconstruction of the paper's method, on lines as they come
      patterns_null_r: shuffled SMs
  generalizes:
    statement: Another GPU model shows the effect, in a pattern of its own
    experiment: map
    published: RTX 5090
    measure: Highest correlation of SM means between cards of two different chips
    shown: r {}
    bar: at most 0.95, and both chips show the effect
    table: chips
    units:
      chips: count
      highest_r: r
      smallest_range: fraction
      smallest_sm_spread: cycles
    requires:
      - quantity: chips
        at_least: 2
        lack: these dies have one compute capability, and so may be one chip
        step: map a GPU of another compute capability
    holds:
      - { quantity: highest_r, what: the likeness of the two chips, at_most: 0.95 }
      - { quantity: smallest_range, what: the smallest range of latency, at_least: 0.05 }
      - { quantity: smallest_sm_spread, what: the smallest gap between SM means, at_least: 1 }
    undecided_step: map more SMs of both chips
    beside:
      smallest_range: smallest range of latency on any card
    likeness_table: between_models
    replication_models: [NVIDIA L40, NVIDIA GeForce RTX 5090]
  sm_identity:
    statement: One user-level probe tells which SM runs it
    experiment: sm_identity
    published: 92%
    measure: Share of probes whose SM is named, in a second process but on the memory used in training
    bar: at least 87%
    requires: # A probe that works proves the claim. One that fails must have had a fair chance.
      - quantity: sm_training_loads
        at_least: 4608
        only_for: differs
        lack: the probe fell short, but it was trained on only {} loads of each SM
        step: measure with the default preset
      - quantity: sm_identity_clock_spread
        at_most: 0.002
        only_for: differs
        lack: the SM clock moved by {} between training and test
        step: measure again when the clock is steady
    holds: [{ quantity: sm_accuracy, what: the accuracy, at_least: 0.87 }]
    undecided_step: take more probes of each SM, on a driver that lets two processes share pages
    remarks:
      - quantity: sm_accuracy_means
        at_most: 0.87
        only_for: holds
        says: That is our own probe. Our reconstruction of the paper's misses the bar.
      - { quantity: sm_accuracy_other_pages, at_most: 0.87, only_for: holds, says: On other memory our own probe misses the bar. }
    beside:
      sm_accuracy_other_pages: on other physical pages
      sm_accuracy_means: our reconstruction of the paper's method, a forest on mean latencies
      sm_chance: by chance
  die_identity:
    statement: Two cards of one model are told apart, and not by their clocks
    experiment: die_identity
    published: 100%; per-SM r 0.63
    measure: >-
      The margin: how many times more the two most alike cards differ than two maps of one card,
      with the clock fitted out
    shown: a margin of {}
    shown_if_holds: 100% of pairs, by a margin of {}
    bar: a margin of at least 3x
    table: margins
    units:
      cards: count
      cards_on_other_pages: count
      margin: ratio
      closest_cycles: cycles
      own_cycles: cycles
      closest_resolved: boolean
      closest_r: r
      twin_pairs: count
      classifier_same_pages: fraction
      classifier_other_pages: fraction
    requires:
      - quantity: cards
        at_least: 2
        lack: there are not two undisturbed cards of this model
        step: map a second card of it
      - quantity: cards_on_other_pages
        at_least: 2
        lack: fewer than two of the cards were mapped again on other physical pages
        step: map each in two processes, as the default preset does
      - quantity: closest_resolved
        at_least: 1
        only_for: differs
        lack: the two closest cards look alike, but noise hides their slices
        step: map each card with more lines and launches
    holds: [{ quantity: margin, what: the margin, at_least: 3 }]
    undecided_step: map each card with more lines and launches
    remarks:
      - quantity: twin_pairs
        at_most: 0
        only_for: holds
        says: Two cards with the same floor plan would not be told apart.
      - quantity: classifier_other_pages
        at_most: 0.95
        only_for: holds
        says: Our reconstruction of the paper's classifier confuses the cards on other pages.
      - { quantity: twin_pairs, at_least: 1, only_for: differs, says: Some of these cards share a floor plan. }
    beside:
      cards_on_other_pages: cards compared
      closest_cycles: difference between the two with the least margin
      own_cycles: difference of one of them from itself, on other pages
      closest_r: correlation of their SM means
      twin_pairs: pairs here that share a floor plan, as two cards can
      classifier_same_pages: our reconstruction of the paper's classifier, on its training pages
      classifier_other_pages: that classifier on other pages
  stability:
    statement: The map is unchanged after full load
    experiment: stability
    published: one hour, two cards
    measure: Correlation of SM means before and after the load, at equal clocks
    shown: r {}
    bar: at least 0.999 after an hour, on two cards
    requires:
      - quantity: soak_seconds
        at_least: 3600
        lack: the load lasted less than an hour
        step: soak two cards with `preset=paper`
    holds: [{ quantity: stability_r, what: the correlation, at_least: 0.999 }]
    undecided_step: soak again, with more reps and time for the clock to return
    cards: 2
    longest: soak_seconds
    beside: { soak_seconds: length of the load }
  makespan:
    statement: Dividing latency-bound work by the map shortens it
    experiment: makespan
    published: up to 11%
    measure: Time saved against an equal split if faster SMs get more tasks, at one thread per SM
    shown: "{} saved"
    bar: at least 1%
    holds: [{ quantity: makespan_cut_weighted, what: the saving, at_least: 0.01, needs_interval: true }]
    undecided_step: run more trials
    remarks:
      - quantity: makespan_cut_queue
        above: makespan_cut_weighted
        only_for: holds
        says: A plain queue, which needs no map, saves more.
    beside:
      makespan_cut_queue: a plain queue, which needs no map
      makespan_cut_load: each task sent to an SM near its data
  capacity:
    statement: Single-thread latency steps up with the working set
    experiment: capacity
    published: a control
    measure: Number of plateaus of latency against working-set size
    shown: "{} plateaus"
    bar: at least 3 (L1, L2 and DRAM)
    requires:
      - quantity: capacity_sampling_error
        at_most: 0.05
        if_known: true # A flat curve has no plateau to check.
        lack: the sampled chases are off by {} from the fully serial ones
        step: measure on an idle GPU, with more timed loads
    holds: [{ quantity: capacity_plateaus, what: the number of plateaus, at_least: 3 }]
    undecided_step: measure with more timed loads
    beside: { near_capacity_bytes: largest working set at the lowest L2 latency }
  line_tag:
    statement: 128 B lines touched fill the cache, not bytes spanned
    experiment: line_tag
    published: a control
    measure: Line size at which the capacity knees of all strides lie closest together
    bar: exactly 128 B
    holds: [{ quantity: line_bytes, what: the line size, at_least: 128, at_most: 128 }]
    undecided_step: measure with more timed loads, at strides on both sides of 128 B
    beside: { line_knee_spread: how far the knees of one repeat still differ }
  prefetch:
    statement: The L2 prefetch modifiers set how many bytes a miss brings in
    experiment: prefetch
    published: a control
    measure: Whether a miss at the start of a 256 B block brings in the size asked for
    shown: "{} of the modifiers"
    bar: all of them
    holds: [{ quantity: prefetch_followed, what: the share of modifiers followed, at_least: 1 }]
    undecided_step: measure more cold misses on an idle GPU
    remarks:
      - quantity: cold_miss_bytes_256b_least
        at_most: 255
        only_for: holds
        says: For a miss later in a block, `L2::256B` brings in less.
    beside:
      cold_miss_bytes: bytes that hit after a plain miss
      cold_miss_bytes_256b: after a miss with L2::256B
      cold_miss_bytes_256b_least: with L2::256B, at the least favourable place in the block
      prefetch_knee_shift: >-
        our reconstruction of the paper's method, the shift of the capacity knee, which cannot
        show prefetching at a stride of 128 B
  persisting:
    statement: A persisting window protects a hot set from a cold stream
    experiment: persisting
    published: a control
    measure: Latency that the window saves on a hot set after a cold stream
    shown: "{} saved"
    bar: at least 5%
    holds: [{ quantity: persisting_saving, what: the saving, at_least: 0.05, needs_interval: true }]
    undecided_step: measure with more reps
    beside:
      persisting_default_latency: without the window
      persisting_latency: with it
