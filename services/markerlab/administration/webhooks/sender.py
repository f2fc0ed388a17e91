"""Sends what is due, for as long as the service runs."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx
from fastapi import FastAPI
from standardwebhooks import Webhook

from markerlab.administration.webhooks import deliveries
from markerlab.administration.webhooks.deliveries import TIMEOUT_SECONDS, Attempt
from markerlab.administration.webhooks.hosts import allowed_url
from markerlab.contracts.problems import Refusal
from markerlab.runtime.backend import Backend
from markerlab.runtime.schema import now

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_AT_ONCE = 4  # for each webhook


class Sender:
    """Each webhook has a task of its own, so a receiver that hangs delays no other."""

    def __init__(self, backend: Backend) -> None:
        self._database, self._hosts = backend.database, backend.settings.webhook_hosts
        self._tls = ssl.create_default_context()  # the system's authorities, or SSL_CERT_FILE

    async def run(self) -> None:
        busy: dict[str, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                busy = {webhook_id: task for webhook_id, task in busy.items() if not task.done()}
                try:
                    due = await asyncio.to_thread(deliveries.webhooks_with_work, self._database)
                except Exception as error:
                    logger.warning("Could not read the outbox: %s", error)
                    await asyncio.sleep(5)
                    continue
                for webhook_id in due - set(busy):
                    busy[webhook_id] = group.create_task(self.drain(webhook_id))
                await asyncio.sleep(_POLL_SECONDS)

    async def drain(self, webhook_id: str) -> None:
        database = self._database
        try:
            while batch := await asyncio.to_thread(
                deliveries.claim, database, webhook_id, _AT_ONCE
            ):
                await asyncio.gather(*map(self._deliver, batch))
        except Exception:
            logger.exception("Sending to webhook %s was interrupted, and will resume", webhook_id)

    async def _deliver(self, attempt: Attempt) -> None:
        answer: int | str
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                answer = await self._post(attempt)
        except Refusal as refusal:
            answer = refusal.problem.detail
        except TimeoutError:
            answer = f"The receiver did not answer within {TIMEOUT_SECONDS} seconds."
        except httpx.ConnectError as error:
            answer = f"Could not connect: {error}"
        except httpx.HTTPError as error:  # its text can quote what the receiver sent
            answer = f"The exchange broke off ({type(error).__name__})."
        await asyncio.to_thread(deliveries.conclude, self._database, attempt, answer)

    async def _post(self, attempt: Attempt) -> int:
        # Again, since the operator may have withdrawn the host.
        url, moment = allowed_url(attempt.url, self._hosts), now()
        signature = Webhook(attempt.secret).sign(attempt.delivery_id, moment, attempt.payload)
        headers = {
            "content-type": "application/json",
            "user-agent": "markerlab",
            "webhook-id": attempt.delivery_id,
            "webhook-timestamp": str(int(moment.timestamp())),
            "webhook-signature": signature,
        }
        # A redirect or a proxy would lead to a host that nobody allowed. The body is never read.
        client = httpx.AsyncClient(
            verify=self._tls, follow_redirects=False, trust_env=False, timeout=None
        )
        exchange = client.stream("POST", url, content=attempt.payload, headers=headers)
        async with client, exchange as response:
            return response.status_code


@asynccontextmanager
async def sending(app: FastAPI) -> AsyncIterator[None]:
    backend: Backend = app.state.backend
    if not backend.settings.webhook_hosts:
        yield
        return
    task = asyncio.create_task(Sender(backend).run())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
