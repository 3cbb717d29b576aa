"""A seeded generator of ground truth. Only `trace` and `rooms` need Mitsuba, the `render` extra."""
