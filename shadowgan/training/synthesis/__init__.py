"""Made-up shadow pairs."""
