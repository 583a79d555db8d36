"""A layer's matrices in each format, and how they come to be in it."""
