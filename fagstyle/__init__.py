"""FAGStyle (Han, Ruan and Wang): style from words, by guided diffusion."""
