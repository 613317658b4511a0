"""Pixels only, no models. Pictures are float tensors [batch, channels, height, width]."""
