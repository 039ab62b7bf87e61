"""Results and captured frames as files."""
