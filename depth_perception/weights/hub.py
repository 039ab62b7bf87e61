"""The Hugging Face hub, as a source of weights."""

import os


def quieten_hub() -> None:
    """Call before the hub's client is imported: no usage data, and no line for each retry."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
