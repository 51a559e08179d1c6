"""The functions from an address to its place in L2."""
