"""The SM x slice latency map."""
