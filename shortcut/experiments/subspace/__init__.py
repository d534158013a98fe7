"""What the chapter `subspace` needs."""
