"""The parts that deal with Snakemake itself."""
