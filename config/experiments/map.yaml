map:
  repeats: 2 # processes; the second shows that the map does not depend on the physical pages
  lines: 1024 # random lines; fewer may miss a slice
  launches: 3 # sweeps over all SMs and lines; each is held out in turn
  repeat_launches: 1 # sweeps in each process after the first
  analysis:
    rank_terms: 6 # rank-1 terms fitted after the additive model
  presets:
    quick: { repeats: 1, lines: 768, launches: 2 }
    paper: { launches: 5 }
