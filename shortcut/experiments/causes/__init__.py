"""What the chapter `causes` needs."""
