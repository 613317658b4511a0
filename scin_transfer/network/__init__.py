"""The network of the SCIN paper, with one module for each of its parts."""
