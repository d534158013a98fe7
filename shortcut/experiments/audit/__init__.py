"""What the chapter `audit` needs."""
