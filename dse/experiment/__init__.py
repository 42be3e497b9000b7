"""What an experiment file says: kernels, a space of designs, and objectives."""
