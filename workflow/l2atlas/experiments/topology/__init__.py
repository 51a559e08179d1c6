"""TPCs, GPCs, partitions, symmetry and the floor plan."""
