"""Boxes, datasets, and the reading of images and tags."""
