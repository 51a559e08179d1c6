"""What the Snakemake rules call: the plan of an invocation, and one module for each kind of job."""
