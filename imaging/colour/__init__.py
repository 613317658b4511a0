"""Colour spaces, colour transfer and lookup tables."""
