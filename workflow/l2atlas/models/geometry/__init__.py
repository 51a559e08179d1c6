"""Where SMs and slices lie on the die."""
