"""Per-tile instructions."""
