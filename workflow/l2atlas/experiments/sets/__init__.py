"""The sets, ways and replacement policy of L2, and a model that predicts each access."""
