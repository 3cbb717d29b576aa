"""One module for each file format, with a `decode(data: bytes) -> Decoded`, imported when needed.

`color_tags` turns what they find into one description of the colours.

Pillow decodes few of them: it cuts deep files to 8 bits, and it refuses a 200 MP photo unless a
limit is raised for the whole process.
"""
