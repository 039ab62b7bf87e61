"""This package's part of a Nav2 parameter file."""
