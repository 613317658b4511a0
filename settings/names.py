"""The names that the command's options take."""

# By role: the kind of network, and those that ship or download, with the default first.
MODELS = {
    "model": ("SCIN", ["studio", "starter"]),
    "prior": ("prior", ["built-in"]),
    "clip": ("CLIP", ["ViT-B-32", "ViT-B-16"]),
    "vgg": ("VGG", ["VGG-16", "VGG-19"]),
    "dino": ("DINO", ["DINOv2-small"]),
}
JUDGE = "ViT-B-16"  # ViT-B-32 guides, and so flatters
FORMATS = {
    ".png": "PNG",
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".webp": "WEBP",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".bmp": "BMP",
}
BENCHMARKS = [
    *("start", "surface", "scin", "refine", "text", "grade", "fit", "learn", "repair"),
    *("audition", "folder", "video", "clip", "print", "launches"),
]
