"""An event loop for asyncio that needs no sockets. It can only wait for time, which is virtual."""

import asyncio
import time


class Clock:
    def select(self, timeout: float | None) -> None:
        if timeout is None:
            raise RuntimeError("it awaits what nothing will finish")
        time.sleep(timeout)


class Loop(asyncio.BaseEventLoop):
    _selector = Clock()

    def _process_events(self, events: None) -> None:
        pass

    def _write_to_self(self) -> None:
        pass


asyncio.new_event_loop = asyncio.events.new_event_loop = Loop
