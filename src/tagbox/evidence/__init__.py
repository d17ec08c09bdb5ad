"""What is common in tagged images and rare elsewhere. Arrays in, arrays out."""
