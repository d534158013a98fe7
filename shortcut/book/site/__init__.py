"""Making executed chapters into a book, and printing and serving it."""
