"""Stroke-based rendering: a draft is repainted in strokes that carry a painting's own marks."""
