# The shared knobs, with their defaults; docs/settings.md lists each experiment's.
# Override one with `--config key=value`, a nested one with
# `--config 'map={lines: 2048}'`, or many with `--configfile`. config/README.md has the details.

devices: auto # auto (every visible GPU), none, or a list of CUDA indices, names or UUIDs
run: null # a name for this set of measurements; null means the preset's name
preset: default # quick, default or paper
experiments: all # what the targets `all` and `artifact` include: all, or a list
shipped: true # false leaves the project's own dies out
exclude: [] # observations to leave out: device names, file names, or globs of paths in results/raw
allow_busy: false # true measures even while another process computes on the GPU
overview_dies: [] # the dies in the overview figures; empty is yours, then each model's newest shipped one

# A campaign on a Slurm cluster: see docs/clusters.md.
nodes: [] # Slurm node names; every GPU of each is measured, and none of this host
max_nodes: 4 # nodes that are queued or measuring at once
node_minutes: 240 # time limit of a node's job
node_wait_minutes: 1440 # a job that has not started after this long counts as failed

# How every serial probe times its turns.
timing:
  loads: 64 # dependent operations in the long window
  short_loads: 8 # and in the short one, which cancels the timer's overhead
  line_spacing_bytes: 128 # probed addresses are multiples of this; sectors of a line differ a little
  launch_ms: 100 # aim for the length of a launch, far below a display's watchdog
  attempts: 20 # tries of a turn that was preempted, or whose clock moved
  clock_tolerance: 0.002 # fraction by which a turn's SM clock may differ from the others'
  stall_cycles: 20 # disagreement per operation between a line's two windows that means preemption
  max_bad_share: 0.05 # fraction of turns that may stay bad before the probe fails
