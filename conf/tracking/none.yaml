# Runs stay in their folders.
method: none
