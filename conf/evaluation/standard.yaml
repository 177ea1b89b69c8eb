# Adds reference models, the full verdict, the leakage audit, importance and the report.
level: standard
