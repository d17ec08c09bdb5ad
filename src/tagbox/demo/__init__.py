"""A generated set to try tagbox on."""
