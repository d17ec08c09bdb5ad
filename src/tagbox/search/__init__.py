"""Search by example (section 7.5 of Ries et al.)."""
