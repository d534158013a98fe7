"""What the chapter `components` needs."""
