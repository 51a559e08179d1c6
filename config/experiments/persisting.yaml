persisting:
  repeats: 1 # processes
  reps: 3 # chains at each point, each in another order and on other pages
  timed_loads: 4096 # of each chain; the rest of its lap is fast-forwarded
  stride_bytes: 128 # between the words of the hot set
  set_aside_share: 1.0 # of the largest set-aside that the GPU allows
  # Sizes are multiples of the reported L2. Each sweep holds the other size at these two.
  hot_over_l2: 0.125
  stream_over_l2: 8
  hot_sweep_over_l2: [0.03125, 0.0625, 0.1875, 0.25, 0.3125, 0.375, 0.5, 0.625, 0.75, 1]
  stream_sweep_over_l2: [0, 0.125, 0.25, 0.375, 0.5, 0.75, 1, 2, 4]
  single_loads: 512 # timed one by one, to see where the surviving lines are
  analysis: {}
  presets:
    quick: { reps: 2, timed_loads: 1024, single_loads: 256 }
    paper: { reps: 8, timed_loads: 32768, single_loads: 2048 }
