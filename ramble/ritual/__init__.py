"""What the owner does each day besides talking: reading the brief, and backing up."""
