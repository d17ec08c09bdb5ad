"""Datasets, and the reading of images, folders and tag tables."""
