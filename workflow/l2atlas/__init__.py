"""Measure how L2 latency differs from SM to SM and slice to slice on an NVIDIA GPU."""

__version__ = "0.1.0"
