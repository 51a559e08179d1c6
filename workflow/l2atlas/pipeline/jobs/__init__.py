"""One typed function for each kind of rule: the module NAME has the function NAME."""
