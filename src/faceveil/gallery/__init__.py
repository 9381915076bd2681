"""Encrypted rows in SQL, and migrations. Nothing here knows of faces."""
