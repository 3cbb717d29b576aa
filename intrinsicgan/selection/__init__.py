"""Selecting a surface from a few clicks: patches, merged, with a matted edge."""
