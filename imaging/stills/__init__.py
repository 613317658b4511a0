"""Picture files as they are stored, through libvips."""

import logging

import pyvips

pyvips.cache_set_max(0)  # it would keep files open, and the pixels of its last hundred operations
logging.getLogger("pyvips").setLevel(logging.ERROR)  # it remarks on every tag that it does not know
