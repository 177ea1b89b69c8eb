"""A sweep's folder and its jobs: where each is stored, which are still to run, and launching them."""
