"""Levels and knees of latency curves."""
