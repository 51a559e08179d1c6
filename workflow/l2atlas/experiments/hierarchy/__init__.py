"""The memory hierarchy around the map."""
