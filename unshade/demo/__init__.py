"""What both tabs of the demo share.

The browser holds the photo and its settings, and sends them with every request. So each preview
and download is a function of that request alone, and the server keeps nothing that it cannot lose.
"""
