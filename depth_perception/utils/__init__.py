"""Plumbing that knows nothing of depth: files, threads, options and array types."""
