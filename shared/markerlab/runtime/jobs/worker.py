"""The slots of one process, woken through Dramatiq, and the sweep that makes up for lost calls."""

import threading
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from queue import Empty, LifoQueue

import dramatiq

from markerlab.runtime.backend import Backend
from markerlab.runtime.housekeeping import repeating
from markerlab.runtime.jobs import fork_server, leases
from markerlab.runtime.jobs.slot import Slot
from markerlab.runtime.jobs.submission import restart_outdated

_SWEEP_SECONDS = 1.0


@contextmanager
def running_worker(backend: Backend, services: Collection[str], n_slots: int) -> Iterator[None]:
    """On leaving, unfinished tasks are stopped and handed back at once."""
    if n_slots == 0:
        yield
        return
    restart_outdated(backend)
    stopping = threading.Event()
    slots = [Slot(backend, services, stopping) for _ in range(n_slots)]
    spares = [Slot(backend, services, stopping, spare_for=size) for size in leases.SMALL_SIZES]
    spare_work: dict[float | None, Future[None]] = {}
    idle: LifoQueue[Slot] = LifoQueue()
    for slot in slots:
        idle.put(slot)

    def work() -> None:
        # The slot takes the best task of any service here, so a long job starves no other queue.
        try:
            slot = idle.get_nowait()
        except Empty:
            return
        slot.drain()
        idle.put(slot)

    def sweep() -> None:
        leases.free_lapsed(backend)
        n_ready, n_idle = leases.count_ready(backend, services), idle.qsize()
        for _ in range(min(n_ready, n_idle)):
            threads.submit(work)
        if n_ready and not n_idle:
            call_a_spare()

    def call_a_spare() -> None:
        """A task can hold its slot for hours, which a small job should not have to wait for."""
        for spare in spares:
            is_busy = spare.spare_for in spare_work and not spare_work[spare.spare_for].done()
            if not is_busy and leases.count_ready(backend, services, spare.spare_for):
                spare_work[spare.spare_for] = threads.submit(spare.drain)
                return

    broker = backend.queue.broker
    for service in services:
        dramatiq.actor(actor_name=service, queue_name=service, broker=broker)(work)
    # The default timeout would add half a second to every pick-up from Redis.
    consumer = dramatiq.Worker(
        broker, queues=set(services), worker_threads=n_slots, worker_timeout=50
    )
    consumer.queue_prefetch = n_slots
    consumer.start()
    threads = ThreadPoolExecutor(n_slots + len(spares))
    try:
        with repeating(sweep, _SWEEP_SECONDS):
            yield
    finally:
        stopping.set()
        if not any(slot.process for slot in slots):  # they may be waiting for the compiler
            fork_server.stop()
        consumer.stop(timeout=10_000)
        threads.shutdown()
        for slot in slots + spares:
            slot.kill_process()
