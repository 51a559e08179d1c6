# A campaign through Slurm: `--workflow-profile slurm --config nodes=a,b`. See docs/clusters.md.
executor: slurm
jobs: unlimited # The config key max_nodes is the cap.
local-cores: 4 # Analysis runs on the login node.
latency-wait: 60
slurm-pass-command-as-script: true # Keeps a shell from expanding the text of --config.
rerun-incomplete: true
scheduler: greedy
keep-going: true
quiet: reason
# The default, which a site's profile must not reduce: new observations and settings need them.
rerun-triggers: [code, input, mtime, params, software-env]
