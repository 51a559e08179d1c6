"""Assigning tasks to SMs."""
