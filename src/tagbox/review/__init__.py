"""Correcting boxes while tagbox learns from them: `Review`, and the page that is a view of it."""
