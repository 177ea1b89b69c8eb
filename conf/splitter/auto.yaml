# By time if there is one; else repeated K-fold, K-fold or holdout, by the table's size.
method: auto
