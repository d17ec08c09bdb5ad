"""Descriptions of images, their cache and the workers that make them."""
