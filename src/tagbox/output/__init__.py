"""What tagbox stores: output folders, model files and exports."""
