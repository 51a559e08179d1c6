"""Provenance, the write-once store, and readers of stored and foreign files."""
