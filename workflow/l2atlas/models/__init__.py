"""Pure functions from measurements to structure. Nothing here reads a file or a GPU."""
