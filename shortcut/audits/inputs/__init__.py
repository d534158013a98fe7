"""A user's table and embeddings, read and checked."""
