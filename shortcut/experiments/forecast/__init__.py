"""What the chapter `forecast` needs."""
