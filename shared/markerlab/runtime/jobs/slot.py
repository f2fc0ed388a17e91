"""One compute slot: it claims a task, has its process run it, and keeps the lease meanwhile."""

import logging
import threading
import time
from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy.exc import SQLAlchemyError

from markerlab.contracts.problems import Problem
from markerlab.runtime.backend import Backend
from markerlab.runtime.jobs import leases
from markerlab.runtime.jobs.child import Reply
from markerlab.runtime.jobs.leases import Lease
from markerlab.runtime.jobs.process import TaskProcess
from markerlab.runtime.logs import about

logger = logging.getLogger(__name__)

_RENEW_SECONDS = 0.5


@dataclass
class Slot:
    backend: Backend
    services: Collection[str]
    stopping: threading.Event
    # A spare slot serves only jobs forecast at this many CPU seconds or fewer.
    spare_for: float | None = None
    process: TaskProcess | None = None

    def drain(self) -> None:
        """Work until no task is ready."""
        try:
            while not self.stopping.is_set():
                # Before the claim: it may wait for the compiler, while another worker is free.
                process = self._start_process()
                if self.stopping.is_set():
                    return
                if not (lease := leases.claim(self.backend, self.services, self.spare_for)):
                    return
                reply = process if isinstance(process, Reply) else self._run(lease, process)
                self._record(lease, reply)
        except Exception:
            logger.exception("A slot was interrupted; its lease will lapse")

    def kill_process(self) -> None:
        process, self.process = self.process, None
        if process:
            process.kill()

    def _start_process(self) -> TaskProcess | Reply:
        """A live process, or else the reply for a task that it should have run."""
        if self.process is None or not self.process.is_alive():
            self.kill_process()
            memory_bytes = self.backend.settings.task_memory_bytes
            try:
                self.process = TaskProcess(self.backend.storage, memory_bytes)
            except (OSError, EOFError) as error:
                return Reply.of_failed_start(error)
        return self.process

    def _run(self, lease: Lease, process: TaskProcess) -> Reply | None:
        """The task's reply, or None when it should stop without one."""
        limit = self.backend.settings.task_seconds
        deadline, reply = time.monotonic() + limit, None
        try:
            process.send(lease)
            while (reply := process.receive(_RENEW_SECONDS)) is None:
                if self.stopping.is_set() or not self._still_held(lease):
                    return None
                if time.monotonic() > deadline:
                    detail = (
                        f"A task ran for more than {limit:g} seconds. "
                        "Ask for less work, or raise MARKERLAB_TASK_SECONDS."
                    )
                    return Reply(problem=Problem.of(504, "time_limit", detail))
            return reply
        finally:
            if reply is None or reply.crash:  # a late reply would pass for that of the next task
                self.kill_process()

    def _record(self, lease: Lease, reply: Reply | None) -> None:
        if reply is None:
            leases.release(self.backend, lease)
        elif reply.crash:
            logger.warning("A task crashed: %s", reply.crash, extra=about(job_id=lease.root_id))
            leases.record_crash(self.backend, lease, reply.crash)
        elif reply.problem:
            leases.fail(self.backend, lease, reply.problem)
        elif leases.complete(self.backend, lease, reply.output, reply.cpu_seconds):
            return
        # Not reached if the database failed above: the commit may have named these files.
        for folder in lease.results, lease.scratch:
            self.backend.storage.discard(folder)

    def _still_held(self, lease: Lease) -> bool:
        try:
            return leases.renew(self.backend, lease)
        except SQLAlchemyError as error:
            cause = getattr(error, "orig", error)
            logger.warning("Could not renew a lease; the task goes on: %s", cause)
            return True
