"""Parameters that only `make test-full` runs."""

import pytest


def in_full(*values):
    """For slow repeats of a test that `make test` already runs on another value."""
    return [pytest.param(value, marks=pytest.mark.full) for value in values]
