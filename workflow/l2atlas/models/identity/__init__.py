"""Which SM ran a probe, and which die a map shows."""
