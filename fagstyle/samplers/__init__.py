"""Guided samplers. Each yields its estimate after every step; the last is the result."""
