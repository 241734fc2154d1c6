"""Shows an author where their function failed or hangs, without the framework's frames above it."""

import sys
import threading
import traceback
from pathlib import Path
from types import TracebackType

from operator_app.common.event_loop import AsyncCall

_FRAMEWORK = str(Path(__file__).parent.parent)


class TimedOut(BaseException):
    """The function ran past its `timeout`."""

    def __init__(self, message: str = "", stack: str = "") -> None:
        super().__init__(message)
        self.stack = stack


def current_stack(thread: threading.Thread, call: AsyncCall | None) -> str:
    """Where the function is now. The thread must have called it from a function named `_call`."""
    if call:
        frames = [*call.frames()]
    else:
        frame = sys._current_frames().get(thread.ident or 0)
        frames = traceback.extract_stack(frame) if frame else []
        frames = frames[next((index + 1 for index, one in enumerate(frames) if one.name == "_call"), 0) :]
    return "It was at:\n" + "".join(traceback.format_list(frames))


def traceback_of(error: BaseException) -> str:
    if isinstance(error, TimedOut):
        return error.stack
    return "".join(traceback.format_exception(type(error), error, authors_frames(error)))


def authors_frames(error: BaseException) -> TracebackType | None:
    """From the author's first frame on."""
    frame = error.__traceback__
    while frame and frame.tb_next and frame.tb_frame.f_code.co_filename.startswith(_FRAMEWORK):
        frame = frame.tb_next
    return frame
