"""Learners that several methods share. Arrays in, arrays out."""
