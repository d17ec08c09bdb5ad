"""Descriptions of images, and the store that caches them."""
