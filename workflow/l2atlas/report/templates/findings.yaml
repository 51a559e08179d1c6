# The findings of the report and of findings.md, and the report's table of speed-ups.
#
# A sentence is a Jinja template. A quantity's name prints its range over the dies, and has
# `.lowest`, `.highest`, `.each_model` and `.values`; `a + b` is the range that covers both. A sentence
# appears only if every quantity in it was measured, and a finding only if its first sentence does.
# findings.md has the first sentence of each finding that is marked `short_list`.

findings:
  - experiment: map
    short_list: true
    says:
      - An L2 hit takes {{ load_min + load_max }}, depending on the SM and the address.
      - On average, the slowest SM waits {{ sm_mean_spread }} longer than the fastest.
      - >-
        The number of slices is {{ slices.each_model }}
        {{- ", but not every map confirms it" if 0 in slices_resolved.values }}.
  - experiment: map
    short_list: true
    says:
      - >-
        {% set far = atomic_far.values|sum / atomic_far.values|length -%}
        {% set near = atomic_near.values|sum / atomic_near.values|length -%}
        An atomic takes about {{ (far - near)|round(-1)|int }} cycles longer if its address lies in
        the far partition of L2.
      - It takes {{ atomic_near }} in the SM's own partition.
      - In the far one it takes {{ atomic_far }}.
      - There are {{ partitions }} partitions.
      - One SM can keep {{ near_capacity_bytes }} at the lowest L2 latency.
  - experiment: map
    short_list: true
    says:
      - >-
        {% set percent = "{:.0%}".format -%}
        The paper's additive model, a delay per SM plus one per slice, explains
        {{ [percent(r2_additive.values|min), percent(r2_additive.values|max)]|unique|join(" to ") }}
        of the variation in latency (the paper found {{ percent(published.additive.split()|last|float) }}).
      - That share is R². One more term, a factor per SM times one per slice, brings it to {{ r2_rank1 }}.
  - experiment: topology
    says:
      - Distance on a fitted floor plan predicts latency with R² {{ r2_distance }}.
      - >-
        That is weaker evidence than it looks: the same fit reaches {{ r2_distance_null }} on a map
        with no geometry.
  - experiment: slice_hash
    says:
      - A hash of the address, learned from timing, gives the slice of {{ slice_hash_accuracy }} of the lines.
      - For that, {{ slice_hash_lines_per_page }} of each page must be timed first.
  - experiment: sets
    short_list: true
    says:
      - >-
        Our model of L2 predicts hit or miss for {{ cache_model_accuracy }} of single accesses,
        and for {{ cache_model_worst_accuracy }} on its worst test trace.
      - It is less exact for lines that are scattered over much more memory than L2.
      - A fully associative model is right for {{ cache_model_accuracy_fully_associative }} overall.
  - experiment: sets
    says:
      - A slice has {{ l2_sets_per_slice }} sets of {{ l2_ways }} ways.
      - A hash gives the set of {{ set_hash_accuracy }} of the lines on unseen pages.
      - At most {{ l2_dirty_ways }} ways of a set can be dirty.
      - By default, at most {{ l2_persisting_ways }} can hold persisting lines.
      - >-
        A slice lists its lines that the other partition has copied, in a directory of
        {{ l2_directory_sets }} sets of {{ l2_directory_ways }} entries.
  - experiment: tlb
    says:
      - The first-level TLB has {{ tlb_entries }} entries of {{ tlb_entry_bytes }} each.
      - A miss in it costs {{ tlb_miss_cycles }}.
  - experiment: bandwidth
    says:
      - All of L2 delivers {{ bandwidth_l2 }}.
      - One slice delivers {{ bandwidth_slice }}.
      - The link between the partitions carries {{ bandwidth_between_partitions_one_way }} each way.
  - experiment: sm_identity
    short_list: true
    says:
      - >-
        From timing alone, a kernel identifies its own SM {{ sm_accuracy_other_pages }} of the time
        {{- ", depending on the die" if sm_accuracy_other_pages.lowest != sm_accuracy_other_pages.highest }}.
      - That is on memory that it was not trained on.
      - If it may answer “unsure”, it names a wrong SM for {{ sm_wrong_if_sure }} of the probes.
      - It is then unsure for {{ sm_unsure }} of them.
      - On its training memory, a shorter probe is right {{ sm_accuracy }} of the time.
  - experiment: locality
    short_list: true
    says:
      - >-
        Random look-ups in a table about the size of L2 run
        {{ "about " if locality_lookup_speedup.lowest != locality_lookup_speedup.highest }}
        {{- locality_lookup_speedup.lowest }} as fast if each SM keeps to its partition.
      - That is the median over tables of {{ band.take }}, in a CUDA graph.
      - Of several dies, the one that gains least counts.
      - The rival is the best ordinary kernel (one without a map).
      - Called from Python, they run {{ locality_eager_lookup_speedup }} as fast as PyTorch's.
      - That depends on the host's processor.
  - experiment: locality
    short_list: true
    says:
      - >-
        {% set worst = (locality_worst_speedup + locality_worst_speedup_over_library).values|min -%}
        At the worst size in the sweep, our kernels are
        {{ "{:.0%}".format(1 / worst - 1) if worst < 0.995 else "no" }} slower than the best ordinary
        kernel.
      - Sizes that were not timed can be slower.

# `speedup` names a ratio of speeds. `saving` names a share of time saved instead, and `rival` the
# share that a method with no map saves against the same baseline.
speedups:
  - experiment: locality
    what: Look-ups with `ops.take`
    when: ["A table of {{ band.take }} and {{ batch }} random indices, in a CUDA graph."]
    against: The best kernel without a map
    speedup: locality_lookup_speedup
  - experiment: locality
    what: Look-ups with `ops.take`
    when: ["A table of {{ band.take }}, called from Python. The host's processor decides the result."]
    against: PyTorch
    speedup: locality_eager_lookup_speedup
  - experiment: locality
    what: Scatter-adds with `ops.scatter_add`
    when: ["A table of {{ band.scatter_add }} and {{ batch }} random indices, in a CUDA graph."]
    against: The best kernel without a map
    speedup: locality_scatter_speedup
  - experiment: locality
    what: Embedding bags with `ops.embedding_bag`
    when: ["A table of {{ band.embedding_bag }} and {{ batch }} random indices, in a CUDA graph."]
    against: The best kernel without a map
    speedup: locality_bag_speedup
  - experiment: locality
    what: Any of the three ops
    when: ["The worst size timed, in a CUDA graph. Sizes not timed can be slower."]
    against: The best kernel without a map
    speedup: locality_worst_speedup
  - experiment: locality
    what: Any of the three ops
    when: ["The worst size timed, in a CUDA graph. Sizes not timed can be slower."]
    against: PyTorch, or CuPy where PyTorch was absent
    speedup: locality_worst_speedup_over_library
  - experiment: makespan
    what: Chains of loads with the default plan of `plan_tasks`
    when:
      - &one_thread Just one thread per SM, on {{ makespan_working_set_bytes }}.
      - '{{ "It is slower at full occupancy." if makespan_cut_load_full_occupancy.values|min < 0 }}'
    against: &no_map The faster of a task queue and an equal split
    saving: makespan_cut_load
    rival: makespan_cut_queue
  - experiment: makespan
    what: Chains of atomics with the default plan
    when:
      - *one_thread
      - '{{ "It is slower at full occupancy." if makespan_cut_atomic_full_occupancy.values|min < 0 }}'
    against: A task queue
    saving: makespan_cut_atomic_against_queue
  - experiment: makespan
    what: Chains of loads with the default plan
    when: &full ["Full occupancy: {{ makespan_full_occupancy_threads }} threads per SM."]
    against: *no_map
    saving: makespan_cut_load_full_occupancy
    rival: makespan_cut_load_full_occupancy_queue
  - experiment: makespan
    what: Chains of atomics with the default plan
    when: *full
    against: *no_map
    saving: makespan_cut_atomic_full_occupancy
    rival: makespan_cut_atomic_full_occupancy_queue
  - experiment: makespan
    what: Chains of loads, spread over their partition with `spread=True`
    when: *full
    against: *no_map
    saving: makespan_cut_load_full_occupancy_spread
    rival: makespan_cut_load_full_occupancy_queue
  - experiment: makespan
    what: Chains of atomics, spread over their partition with `spread=True`
    when: *full
    against: *no_map
    saving: makespan_cut_atomic_full_occupancy_spread
    rival: makespan_cut_atomic_full_occupancy_queue
  - experiment: makespan
    what: More tasks for faster SMs, as we read the paper's policy
    when: [*one_thread]
    against: *no_map
    saving: makespan_cut_weighted
    rival: makespan_cut_queue
  - experiment: makespan
    what: Counters with a shard for each partition
    when:
      - "{{ sharded_counters_bytes }} of counters."
      - It takes {{ sharded_counters_repaid_runs }} runs to repay the set-up.
    against: The best kernel without a map
    saving: sharded_counters_cut
  - experiment: makespan
    what: Look-ups in linked lists
    when: ["{{ list_lookups_bytes }} of lists."]
    against: The best kernel without a map
    saving: list_lookups_cut
  - experiment: makespan
    what: Look-ups in small linked lists
    when: ["{{ list_lookups_small_bytes }} of lists."]
    against: The best kernel without a map
    saving: list_lookups_small_cut
