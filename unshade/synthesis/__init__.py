"""Random crops, shadows, pages and paint, from which training examples are made."""
