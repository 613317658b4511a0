"""The batch engine paints files for the command and for Python."""
