"""Pretrained networks, and finding, checking and loading weight files."""
