# As standard, then opens the test set. Each run counts as a look.
level: final
