"""What the owner does besides talking: reading the brief, backing up, and seeing to what `forget` cannot reach."""
