capacity:
  repeats: 1 # processes
  reps: 3 # chains at each size, each in another order and on other pages
  timed_loads: 8192 # of each chain; the rest of its lap is fast-forwarded
  stride_bytes: 128 # between the words of a chain
  smallest_bytes: 8 KiB
  largest_over_l2: 2.5 # the largest size, as a multiple of the reported L2
  sizes_per_octave: 10 # from a quarter of L2 upwards
  resolution_bytes: 1 MiB # to which knees are refined; a small knee gets a finer one
  single_loads: 512 # timed one by one on each plateau, in each rep
  analysis: {}
  presets:
    quick: { reps: 2, timed_loads: 2048, sizes_per_octave: 8, single_loads: 256 }
    paper: { reps: 8, timed_loads: 65536, sizes_per_octave: 16, single_loads: 2048 }
