"""Metric depth from one colour image."""
