"""The size of the line that a cache tag covers."""
