"""How much memory a broker takes."""

import threading

from support.broker import Broker


class MemoryWatch(threading.Thread):
    """Follows the peak of a broker's anonymous memory, until that is asked for."""

    def __init__(self, broker: Broker) -> None:
        super().__init__(daemon=True)
        self._broker = broker
        self._peak = broker.anonymous_memory()
        self._finished = threading.Event()
        self.start()

    def run(self) -> None:
        while not self._finished.wait(0.005):
            self._peak = max(self._peak, self._broker.anonymous_memory())

    def peak(self) -> int:
        self._finished.set()
        self.join()
        return self._peak
