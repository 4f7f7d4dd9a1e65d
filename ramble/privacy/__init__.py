"""What is kept outside the repository, audio and held words, and how forgetting reaches all of it."""
