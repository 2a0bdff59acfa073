"""What a run will need, and whether it can learn, found out before it starts."""
