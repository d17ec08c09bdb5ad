"""The recipes, the Annotator that runs them, its result and model files."""
