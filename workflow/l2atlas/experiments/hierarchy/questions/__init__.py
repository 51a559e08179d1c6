"""The answers, one module for each question."""
