"""The keyring, its roles and generations; seal and open."""
