"""One check a file. Each takes an `AuditContext` and returns findings; `audit.run` lists them."""
