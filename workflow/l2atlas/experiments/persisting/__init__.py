"""A persisting access-policy window under a cold stream."""
