"""A slot's handle on its task process."""

import signal
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.context import ForkServerProcess

from markerlab.runtime.jobs import child
from markerlab.runtime.jobs.child import Reply
from markerlab.runtime.jobs.leases import Lease
from markerlab.runtime.storage import Storage


class TaskProcess:
    def __init__(self, storage: Storage, memory_bytes: int) -> None:
        """This waits for the fork server's imports."""
        self._connection, theirs = Pipe()
        arguments = theirs, storage, memory_bytes
        self._process = ForkServerProcess(target=child.main, args=arguments, daemon=True)
        with theirs:
            self._process.start()

    def is_alive(self) -> bool:
        return self._process.is_alive()

    def send(self, lease: Lease) -> None:
        with suppress(ConnectionError):  # `receive` reports a dead process
            self._connection.send(lease)

    def receive(self, timeout: float) -> Reply | None:
        try:
            if not self._connection.poll(timeout):
                return None
            return Reply.model_validate_json(self._connection.recv_bytes())
        except (EOFError, ConnectionError):
            self._process.join()
        if (code := self._process.exitcode) and code < 0:
            return Reply(crash=f"its process was ended by a signal ({signal.strsignal(-code)})")
        return Reply(crash=f"its process exited with the status {code}")

    def kill(self) -> None:
        self._process.kill()
        self._process.join()
        self._connection.close()
