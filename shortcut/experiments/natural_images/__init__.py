"""What the chapter `natural_images` needs."""
