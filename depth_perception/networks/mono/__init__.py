"""The `mono` network and its parts."""
