"""Does the map pay: its cost, and what placement by it saves."""
