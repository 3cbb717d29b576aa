"""The file formats that Pillow does not write for us."""
