"""Restyling from a reference picture: SCIN (Zhang et al. 2024), and refinement."""
