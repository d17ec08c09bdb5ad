"""Tags in, boxes out."""
