"""Discriminative Context Partitioning (Lampert, 2008)."""

from tagbox.learning.partition.estimator import ContextPartitioner

__all__ = ["ContextPartitioner"]
