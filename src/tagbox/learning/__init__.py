"""Learners with latent variables. Arrays in, arrays out."""
