"""Whether a GPU is normal for its model, and unchanged since its baseline."""
