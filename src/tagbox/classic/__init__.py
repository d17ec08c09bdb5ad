"""Ries, Richter and Lienhart (2016), with no pretrained network. `docs/classic.md` maps the paper to this code."""
