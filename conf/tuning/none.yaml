# Use the parameters as given.
method: none
