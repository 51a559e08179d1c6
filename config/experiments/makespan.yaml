makespan:
  repeats: 1
  serial_lines: 1024 # lines that both the fast map and the serial probe time
  fast_maps: 5 # repeats of the fast map
  buffer_bytes: 32 MiB # mapped line by line; the tasks' lines are drawn from it
  tasks_per_sm: 128 # 16,896 tasks on 132 SMs
  steps: 256 # dependent operations in a task
  trials: 6 # interleaved runs of each policy
  sweep_trials: 3 # and at each point of the sweeps
  threads_per_sm: [8, 32, 128] # the occupancy sweep; full occupancy is always added
  l2_multiples: [0.3, 0.7, 1.25, 3] # the working-set sweep, in L2 sizes
  planned_tasks: [10000, 100000, 1000000] # sizes at which planning is timed
  examples: [sharded_counters, list_lookups, list_lookups_small] # run from examples/
  example_trials: 20
  analysis: {}
  presets:
    quick:
      serial_lines: 128
      fast_maps: 2
      trials: 3
      sweep_trials: 2
      threads_per_sm: []
      l2_multiples: []
      planned_tasks: [100000]
      examples: [list_lookups_small]
      example_trials: 5
    paper:
      fast_maps: 20
      trials: 30
      sweep_trials: 10
      threads_per_sm: [2, 4, 8, 16, 32, 64, 128, 256, 512, 1024]
      l2_multiples: [0.125, 0.25, 0.35, 0.5, 0.7, 1, 1.25, 2, 4, 8]
      example_trials: 100
