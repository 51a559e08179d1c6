"""The entries, reach and miss cost of each TLB level."""
