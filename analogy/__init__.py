"""Image analogies (Hertzmann et al. 2001): the artist's own picture is fitted, and learned from."""
