# Every declared output is derived, so one left by an interrupted job is simply made again.
rerun-incomplete: true
scheduler: greedy
# Snakemake would otherwise look at every input of every waiting job, before each job starts.
# Priorities hold only within the sample, which has room for all the ready jobs of one GPU.
scheduler-subsample: 40
# One GPU's failure must not stop the others.
keep-going: true
# The reason of one job can list a hundred files. `--quiet host` shows reasons again.
quiet: reason
# The default, which a site's profile must not reduce: new observations and settings need them.
rerun-triggers: [code, input, mtime, params, software-env]
