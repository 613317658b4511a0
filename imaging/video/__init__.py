"""Clips: reading and writing them, placing keys, and carrying paint between those."""
