die_identity: # It reads the map, and measures nothing of its own.
  analysis:
    thresholds: # `l2atlas compare` uses these defaults
      noise_margin: 3 # the threshold, in distances between two repeats of a line on one die
      min_threshold_cycles: 0.1 # and its floor, for maps with almost no noise
      missing_slice_chance: 0.001 # lines may be taken to have missed slices down to this chance
    all_pairs_up_to: 24 # dies; in a larger fleet only likely twins are compared
    candidates: 8 # floor plans that each die is compared with there
