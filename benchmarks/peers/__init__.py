"""Other methods, which ours are measured against."""
