"""Turning a photo of a page into a scan: white paper, dark print, colours kept."""

from shadowgan.page.develop import scan

__all__ = ["scan"]
