"""The model of L2: where each line goes, and which accesses hit."""
