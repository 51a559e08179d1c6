"""Whether the per-SM latency survives a change of access pattern."""
