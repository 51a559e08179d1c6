# The claims of: Faruk Alpay and Baris Basaran, "Non-Uniform L2 Cache Latency Across the Streaming
# Multiprocessors of an NVIDIA L40", arXiv 2606.22588 (2026). The published figures are from its
# abstract. They are printed beside ours, and are never an input to a result.
#
# Every name under `measured`, `beside`, `requires` and `holds` is a quantity of summary.csv.
#   measured: the paper's own variant; beside: our better method, or context.
#   requires: conditions without which the verdict is `not tested`, each with the missing step.
#   context: words that go beside the figure.
#   cards: how many dies must meet them.
#   longest: a run that fails them gives way to a run of its die in which this is larger.
#   holds: conditions that must all be met for `holds`; otherwise the verdict is `differs`.
# A condition has `at_least` or `at_most` for the value, or `low_above` for its interval.
# Where the paper gives an R², an r or an accuracy, the bar is that figure less 0.05.

replication_model: NVIDIA L40 # On any other GPU a verdict is about generalization.

claims:
  nonuniform:
    statement: L2 hit latency depends on the SM that loads
    experiment: map
    published: 222-339 cycles around 279, a 52% range
    measured: load_range
    beside: [load_min, load_max, sm_mean_spread]
    holds:
      - { quantity: load_range, at_least: 0.05 }
      - { quantity: sm_mean_spread, low_above: 1 }
  noise:
    statement: Repeats agree
    experiment: map
    published: under 0.01 cycles
    measured: noise_per_sm
    beside: [noise_per_sm_relative]
    holds: [{ quantity: noise_per_sm, at_most: 0.01 }]
  additive:
    statement: Latency is mu + a(sm) + b(slice)
    experiment: map
    published: R² 0.87
    measured: r2_additive_per_address
    beside: [r2_additive]
    holds: [{ quantity: r2_additive_per_address, at_least: 0.82 }]
  rank1:
    statement: One rank-1 term explains most of the rest
    experiment: map
    published: R² 0.98
    measured: r2_rank1_per_address
    beside: [r2_rank1]
    holds: [{ quantity: r2_rank1_per_address, at_least: 0.93 }]
  symmetry:
    statement: The SM term repeats in two halves
    experiment: topology
    published: r 0.999, halves of 72
    measured: halves_r
    beside: [mirror_r, mirror_r_shuffled]
    holds: [{ quantity: halves_r, at_least: 0.949 }]
  patterns:
    statement: Independent access patterns agree per SM
    experiment: patterns
    published: r 1.000
    measured: patterns_r_unweighted
    beside: [patterns_r, patterns_r_one_address]
    holds: [{ quantity: patterns_r_unweighted, at_least: 0.95 }]
  generalizes:
    statement: Another GPU model shows the effect, in a pattern of its own
    experiment: map
    across_dies: true
    published: RTX 5090
    measured: between_models_r
    beside: [within_model_r, smallest_model_range]
    requires: [{ quantity: gpu_models, at_least: 2, step: map a second GPU model }]
    holds:
      - { quantity: smallest_model_range, at_least: 0.05 }
      - { quantity: between_models_r, at_most: 0.95 }
  sm_identity:
    statement: One user-level probe tells which SM runs it
    experiment: sm_identity
    published: 92%
    measured: sm_accuracy_means
    beside: [sm_accuracy, sm_accuracy_other_pages]
    holds: [{ quantity: sm_accuracy_means, at_least: 0.87 }]
  die_identity:
    statement: Two cards of one model are told apart, and not by their clocks
    experiment: die_identity
    across_dies: true
    published: 100%; per-SM r 0.63
    measured: die_accuracy_means
    beside: [die_accuracy_means_other_pages, between_cards_r, cards_told_apart]
    context: split by launch, which keeps the physical pages; the verdict also needs other pages
    requires:
      - { quantity: cards_of_one_model, at_least: 2, step: measure a second card of one model }
      # With fewer, even a perfect score has an interval that includes a coin toss.
      - { quantity: die_means_tests, at_least: 6, step: score the classifier on at least six cards }
    holds:
      - { quantity: die_accuracy_means, at_least: 0.95 }
      # By its pages alone, one card is "told apart" from itself.
      - { quantity: die_accuracy_means_other_pages, at_least: 0.95 }
  stability:
    statement: The map is unchanged after full load
    experiment: stability
    published: one hour, two cards
    measured: stability_r
    beside: [soak_seconds]
    requires: [{ quantity: soak_seconds, at_least: 3600, step: soak for an hour with preset=paper }]
    cards: 2
    longest: soak_seconds
    holds: [{ quantity: stability_r, at_least: 0.999 }]
  makespan:
    statement: Dividing latency-bound work by the map shortens it
    experiment: makespan
    published: up to 11%
    measured: makespan_cut_weighted
    beside: [makespan_cut_queue, makespan_cut_load, makespan_cut_load_full_occupancy]
    context: one thread per SM on L2-resident lines, unless the name says otherwise
    holds: [{ quantity: makespan_cut_weighted, low_above: 0.01 }]
  capacity:
    statement: Single-thread latency steps up with the working set
    experiment: capacity
    published: a control
    measured: near_capacity_bytes
    beside: [capacity_plateaus]
    holds: [{ quantity: capacity_plateaus, at_least: 3 }] # L1, L2 and DRAM at the least
  line_tag:
    statement: Lines touched fill the cache, not bytes spanned
    experiment: line_tag
    published: a control
    measured: line_bytes
    holds: [{ quantity: line_bytes, at_least: 128, at_most: 128 }]
  prefetch:
    statement: The L2 prefetch modifiers do not move the capacity knee
    experiment: prefetch
    published: a control
    measured: prefetch_knee_shift
    beside: [cold_miss_bytes, cold_miss_bytes_256b]
    holds: [{ quantity: prefetch_knee_shift, at_most: 0.05 }]
  persisting:
    statement: A persisting window protects a hot set from a cold stream
    experiment: persisting
    published: a control
    measured: persisting_saving
    holds: [{ quantity: persisting_saving, low_above: 0.05 }]
