"""Single-thread latency against working-set size."""
