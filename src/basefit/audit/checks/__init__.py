"""One check a file. Each takes a `Case` and returns findings; `audit.run` lists them."""
