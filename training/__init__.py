"""Picture folders, the resumable loop, and one objective per trainable model."""
