"""Boxes, geometry, array types and files: what every other package builds on."""
