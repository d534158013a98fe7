"""What the chapter `attribution` needs."""
