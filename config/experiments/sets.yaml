sets: # docs/settings.md lists the keys and their defaults.
  presets:
    quick: { footprints: [0.75], scored_accesses: 2048, scored_lines: 4096 }
    paper: { footprints: [0.5, 0.75, 1.0, 1.5, 2.0], scored_accesses: 32768, scored_lines: 65536 }
