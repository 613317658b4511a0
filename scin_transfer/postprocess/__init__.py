"""What the starter and the paper's network need around their forward pass."""
