"""The methods' settings. Nothing here imports torch, so that the command can answer at once."""
