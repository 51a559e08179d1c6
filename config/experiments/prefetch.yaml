prefetch:
  repeats: 1 # processes
  reps: 3 # chains at each size, and rounds of cold misses
  timed_loads: 4096 # of each chain; the rest of its lap is fast-forwarded
  stride_bytes: 128 # between the words of a chain
  knee_rise: 0.1 # a knee is where latency is this fraction above the first plateau
  miss_offsets_bytes: [256, 352, 384] # where in a 1 KiB block a load misses; the first is the headline
  misses_per_offset: 8 # cold misses behind each neighbouring sector, in each rep
  analysis: {}
  presets:
    quick: { reps: 2, timed_loads: 1024, misses_per_offset: 6 }
    paper: { reps: 8, timed_loads: 32768, misses_per_offset: 64 }
