"""The slots of one process, woken through Dramatiq, and the sweep that makes up for lost calls."""

import threading
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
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
        for _ in range(min(leases.count_ready(backend, services), idle.qsize())):
            threads.submit(work)

    broker = backend.queue.broker
    for service in services:
        dramatiq.actor(actor_name=service, queue_name=service, broker=broker)(work)
    # The default timeout would add half a second to every pick-up from Redis.
    consumer = dramatiq.Worker(
        broker, queues=set(services), worker_threads=n_slots, worker_timeout=50
    )
    consumer.queue_prefetch = n_slots
    consumer.start()
    threads = ThreadPoolExecutor(n_slots)
    try:
        with repeating(sweep, _SWEEP_SECONDS):
            yield
    finally:
        stopping.set()
        if not any(slot.process for slot in slots):  # they may be waiting for the compiler
            fork_server.stop()
        consumer.stop(timeout=10_000)
        threads.shutdown()
        for slot in slots:
            slot.kill_process()
