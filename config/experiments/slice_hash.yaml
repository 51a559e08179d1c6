slice_hash: # docs/settings.md lists the keys and their defaults.
  presets:
    quick: { training_pages: 16, serial_lines: 256, map_trials: 3 }
    paper: { test_pages: 4096, serial_lines: 16384, map_trials: 20 }
