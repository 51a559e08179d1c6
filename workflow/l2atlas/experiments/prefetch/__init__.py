"""What the L2 prefetch modifiers of a load do."""
