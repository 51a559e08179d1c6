stability:
  repeats: 1 # processes, each with a soak of its own
  seconds: 60 # of GPU time under load
  checkpoints: 4 # pauses of the soak; each maps the GPU and saves all so far
  cooldown_seconds: 30 # longest wait after the soak for the SM clock to return
  lines: 1024 # sorted into slices once; each map then times one line of each slice
  reps: 3 # maps before the soak, and again after it
  loads: 32 # on each line
  analysis: {}
  presets:
    quick: { seconds: 2, checkpoints: 2, cooldown_seconds: 5, lines: 192, reps: 2 }
    paper: { seconds: 3600, checkpoints: 12, cooldown_seconds: 300 }
