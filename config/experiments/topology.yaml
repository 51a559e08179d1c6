topology:
  clusters: 512 # thread-block clusters launched of each size
  pages: 8 # further pages on which the partition hash is checked
  lines: 256 # random lines in each
  sms: 3 # SMs that time them
  analysis:
    folds: 5 # the distance model's cells are held out in this many parts
  presets:
    quick: { pages: 2 }
    paper: { pages: 64, analysis: { folds: 10 } }
