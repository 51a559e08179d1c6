hierarchy:
  repeats: 1 # processes; their rounds are pooled
  rounds: 4 # runs of every test, each on another page; intervals come from these
  lines: 96 # untouched lines on which each script is played in a round
  fill_offsets: [8, 16, 32, 64, 96, 128, 256] # bytes from a miss at which to look for a hit
  overlap_delays: [40, 100, 160, 300] # cycles between a miss and the second load
  footprints: 28 # sizes of the walks around each cache's capacity
  warm_up_laps: 6 # loads of a walk before timing starts, in multiples of its lines
  samples: 2048 # timed loads of a walk
  block_sizes: [256, 384] # threads in a block of the row and column sums
  sum_length: 256 # floats in each sum
  analysis:
    decisive_share: 0.9 # share of trials that must agree, in a test and in its controls
    past_capacity: [1.4, 2.0] # footprints, over the capacity, at which policies are compared
    hit_rate_tolerance: 0.08 # rms by which hit rates may miss a policy's and still match it
    equal_within: 0.05 # fraction by which two costs may differ and still count as equal
  presets:
    quick: { rounds: 2, lines: 64, footprints: 16, warm_up_laps: 4, samples: 1024 }
    paper: { rounds: 10, lines: 255, footprints: 48, samples: 8192 }
