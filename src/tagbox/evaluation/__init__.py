"""Scores of predicted boxes against true ones."""
