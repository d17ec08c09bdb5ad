"""Ries, Richter and Lienhart (2016), with no pretrained network. `docs/classic.md` maps the paper to this code."""

from tagbox.methods.classic.recipe import Classic

__all__ = ["Classic"]
