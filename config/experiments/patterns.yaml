patterns:
  repeats: 1 # processes
  reps: 3 # measurements of each pattern, each on lines drawn anew
  lines: 1024 # in the strided chain; they are sorted into slices, and every pattern draws from them
  stride_bytes: 1920 # an odd number of lines, to meet every slice; keep the chain within a page
  plain_lines: 256 # random lines behind an unweighted mean
  loads: 32 # on each self-pointing line
  laps: 6 # of each chain
  analysis:
    shuffles: 1000 # of the SMs, for the null
  presets:
    quick: { reps: 2, lines: 192, plain_lines: 64, loads: 16, laps: 4 }
    paper: { reps: 8, lines: 2048, stride_bytes: 896, plain_lines: 1024, loads: 64, laps: 16 }
