"""Bytes into a picture and out again. Nothing here knows of faces."""
