"""The web server of `tagbox review`."""
