"""Stages around models that were made elsewhere."""
