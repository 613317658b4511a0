"""Video is painted at keyframes, and optical flow carries the paint between them."""
