"""How a declaration asks for I/O that it does not do itself."""

from django.dispatch import Signal

# Sent with `source`, a Polling or a PollingEach.
refresh_requested = Signal()
