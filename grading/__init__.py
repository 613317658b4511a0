"""Colour grading: a 3D lookup table from a painting or a prompt."""
