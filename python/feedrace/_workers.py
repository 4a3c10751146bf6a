"""The threads that run Python functions. `worker.rs` has the other half."""

import atexit
import threading
import time
from typing import Any

from . import _native

_EXIT_GRACE_SECONDS = 1.0


def start() -> None:
    """Makes sure that a stage gets workers when it asks for them, also in a forked child."""
    if _native.open_vacancies():
        threading.Thread(target=_hire, name="feedrace-hire", daemon=True).start()


def _hire() -> None:
    while (errands := _native.next_vacancy()) is not None:
        try:
            threading.Thread(target=_work, args=[errands], name="feedrace", daemon=True).start()
        except RuntimeError as refusal:
            errands.refuse(refusal)
        del errands


def _work(errands: _native.Errands) -> None:
    state: dict[str, Any] = {}
    for errand in errands:
        try:
            errands.job().run_in_turn(errand, state)
            errand.finish()
        except BaseException as failure:
            errand.abort(failure)


@atexit.register
def _stop() -> None:
    """Lets the calls that are under way end, since native code may not survive being cut short."""
    deadline = time.monotonic() + _EXIT_GRACE_SECONDS
    while not _native.close_workers() and time.monotonic() < deadline:
        time.sleep(0.001)
