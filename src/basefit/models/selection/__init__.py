"""`model.select_features`: the columns that a fit keeps, picked from its train rows."""
