"""What the chapter `generator` needs."""
