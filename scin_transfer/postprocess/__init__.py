"""Our steps after SCIN's forward pass, which the paper does not have."""
