"""Signals, with which a lower layer reaches a higher one that it may not import."""

from django.dispatch import Signal

# Sent with `source`, a Polling or a PollingEach.
refresh_requested = Signal()

# Sent with `controller`, once one with `Rows` is declared.
rows_declared = Signal()

# Sent in an informer with `store`, `controller`, `old` and `new`, inside the transaction that records a row's new key.
row_renamed = Signal()

# Sent in the worker with `controller`, `key`, `history`, `writes` and `error`, before Redis hears that a run has ended.
run_ended = Signal()
