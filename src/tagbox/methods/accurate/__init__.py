"""The accurate method: choose among OWL-ViT's boxes by what the tags teach."""

from tagbox.methods.accurate.recipe import Accurate

__all__ = ["Accurate"]
