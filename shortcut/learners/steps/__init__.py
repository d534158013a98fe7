"""Former names of `trainers`."""
