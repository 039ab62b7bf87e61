"""Scores as tables, charts and files."""
