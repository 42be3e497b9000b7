"""What operations do, and the three machines that run them."""
