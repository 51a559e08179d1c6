sm_identity:
  pages: 2 # size of the buffer that each process draws its lines from
  histograms: # our method on known lines
    lines: 6
    loads: [4, 16, 256] # single loads of each line; the last trains, and all are tested
    shots: { training: 3, same_pages: 4, other_pages: 1 } # probes of every SM
  any_pages: # our method on unknown lines
    training_lines: 448 # enough to meet nearly every slice
    test_lines: 64 # in one probe
    loads: 256 # single loads of each line; a multiple of 4
    shots: 3 # test probes of every SM
  means: # the paper's method
    lines: 32
    loads: [256, 1024] # dependent loads of each line
    shots: { training: 5, same_pages: 3, other_pages: 1 }
  analysis:
    trees: 24 # in the paper's random forest
  presets:
    quick:
      histograms: { shots: { training: 2, same_pages: 2 } }
      any_pages: { training_lines: 192, test_lines: 32, loads: 64, shots: 1 }
      means: { lines: 8, loads: [256], shots: { training: 3, same_pages: 2 } }
    paper:
      histograms: { loads: [4, 16, 64, 256, 2048], shots: { same_pages: 20, other_pages: 4 } }
      any_pages: { training_lines: 1024, test_lines: 128, shots: 10 }
      means: { loads: [256, 1024, 8192], shots: { training: 12, same_pages: 6, other_pages: 2 } }
      analysis: { trees: 200 }
