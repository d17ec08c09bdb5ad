"""Discriminative Context Partitioning (Lampert, 2008)."""

from tagbox.partition.estimator import ContextPartitioner

__all__ = ["ContextPartitioner"]
