"""Keeps a .life/ folder on the user's machine in step with the service."""
