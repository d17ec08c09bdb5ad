"""From pretrained weights to callables."""
