"""Running a method on a dataset: the steps that are the same for every method."""
