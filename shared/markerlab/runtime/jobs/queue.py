"""Wake-up calls over Dramatiq. Losing one costs a second, until a worker's next sweep."""

import logging
import time
from collections.abc import Iterable

from dramatiq import Broker, Message
from dramatiq.brokers.redis import RedisBroker
from dramatiq.brokers.stub import StubBroker
from redis import Redis, RedisError

logger = logging.getLogger(__name__)

# A woken slot works until nothing is left, so more calls than slots are wasted.
_MOST_CALLS = 64
# A broker that does not answer would otherwise hold up every submission and every stage.
_PAUSE_AFTER_FAILURE_SECONDS = 15


class Queue:
    """Each service has a queue and an actor of its own name."""

    def __init__(self, url: str | None, services: Iterable[str]) -> None:
        # No middleware: retries, time limits and recovery are the job store's business.
        self.broker: Broker = (
            StubBroker(middleware=[])
            if url is None
            else RedisBroker(
                client=Redis.from_url(url, socket_timeout=2, socket_connect_timeout=1),
                namespace="markerlab",
                middleware=[],
            )
        )
        for service in services:
            self.broker.declare_queue(service)
        self.broker.delay_queues.clear()  # nothing is delayed, yet a worker would poll each of them
        self._paused_until = 0.0

    def wake(self, service: str, slots: int) -> None:
        if time.monotonic() < self._paused_until:
            return
        try:
            for _ in range(min(slots, _MOST_CALLS)):
                self.broker.enqueue(Message(service, service, args=(), kwargs={}, options={}))
        except RedisError as error:
            self._paused_until = time.monotonic() + _PAUSE_AFTER_FAILURE_SECONDS
            logger.warning(
                "The broker is unreachable; workers will find the work by themselves: %s", error
            )
