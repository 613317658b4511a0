"""The pipeline does everything around a method once, for all methods."""
