"""Whether the map survives a soak at full load."""
