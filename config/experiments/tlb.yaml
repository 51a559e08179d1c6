tlb: # docs/settings.md lists the keys and their defaults.
  presets:
    quick: { memory_share: 0.1 }
    paper: {}
