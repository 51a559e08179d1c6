# Every declared output is derived, so one left by an interrupted job is simply made again.
rerun-incomplete: true
scheduler: greedy
# One GPU's failure must not stop the others.
keep-going: true
