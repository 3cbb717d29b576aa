"""Finding and caching the examples of a data set."""
