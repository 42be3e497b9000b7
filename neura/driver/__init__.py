"""What `neura opt` and `neura interpret` run: upstream's pass flags, and its interpreter's output."""
