"""Slices and partitions, from maps of latency."""
