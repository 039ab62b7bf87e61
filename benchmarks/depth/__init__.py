"""How good each backend's depth is."""
