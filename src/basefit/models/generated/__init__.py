"""`model.generate_features`: columns that are made from pairs of others, and picked inside the fold."""
