"""The `neura` command."""
