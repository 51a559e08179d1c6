line_tag:
  repeats: 1 # processes
  reps: 3 # chains at each size, each in another order and on other pages
  timed_loads: 4096 # of each chain; the rest of its lap is fast-forwarded
  strides_bytes: [32, 64, 128, 256, 512] # each is also a candidate for the line size
  knee_rise: 0.3 # curves are compared where latency is this fraction above the first plateau
  analysis:
    max_spread: 0.41 # largest knee over smallest, less 1; this is halfway to the next candidate
  presets:
    quick: { reps: 2, timed_loads: 1024 }
    paper: { reps: 8, timed_loads: 32768 }
