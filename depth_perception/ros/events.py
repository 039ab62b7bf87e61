"""QoS events. Each handler costs the executor time at every message, so the default ones are off."""

from collections.abc import Callable
from typing import Any

try:
    import rclpy.event_handler as _events
except ImportError:  # Humble
    import rclpy.qos_event as _events

UnsupportedEventTypeError = _events.UnsupportedEventTypeError


def publisher_events() -> Any:
    """A subscriber that does not match is warned on its own side."""
    return _events.PublisherEventCallbacks(use_default_callbacks=False)


def subscription_events(on_lost: Callable[[Any], None] | None) -> Any:
    """A mismatch is mended at the next poll, so rclpy's warning about it would mislead."""
    return _events.SubscriptionEventCallbacks(message_lost=on_lost, use_default_callbacks=False)
