"""The lifecycle nodes."""
