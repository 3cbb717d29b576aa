"""What both tabs of the demo share."""
