"""Many kernels on many arrays."""
