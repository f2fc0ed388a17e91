"""A sender's hold on the outbox. Any number of processes can send from it."""

from dataclasses import dataclass
from http import HTTPStatus

from sqlalchemy import ColumnElement, and_, select, update

from markerlab.runtime.database import Database
from markerlab.runtime.schema import deliveries, now, webhooks

TIMEOUT_SECONDS = 15
# The pause doubles from a second up to this, so the attempts span about three days.
_LONGEST_PAUSE_SECONDS = 6 * 3600
MAX_ATTEMPTS = 27


@dataclass(frozen=True)
class Attempt:
    delivery_id: str
    number: int
    payload: str
    webhook_id: str
    url: str
    secret: str


def _is_due(database: Database) -> ColumnElement[bool]:
    return and_(deliveries.c.status == "pending", deliveries.c.due_ms <= database.now_ms)


def webhooks_with_work(database: Database) -> set[str]:
    with database.read() as connection:
        query = select(deliveries.c.webhook_id).where(_is_due(database)).distinct()
        return set(connection.scalars(query))


def claim(database: Database, webhook_id: str, most: int) -> list[Attempt]:
    """Should this process die, they fall due again soon after their time is up."""
    oldest = select(deliveries.c.id).filter_by(webhook_id=webhook_id).where(_is_due(database))
    oldest = oldest.order_by(deliveries.c.id).limit(most).with_for_update(skip_locked=True)
    take = update(deliveries).values(
        attempts=deliveries.c.attempts + 1, due_ms=database.now_ms + 1000 * (TIMEOUT_SECONDS + 5)
    )
    target = select(*webhooks.c["id", "url", "secret"]).filter_by(id=webhook_id)
    with database.write() as connection:
        take = take.where(deliveries.c.id.in_(connection.scalars(oldest).all()))
        rows = connection.execute(take.returning(*deliveries.c["id", "attempts", "payload"])).all()
        webhook = connection.execute(target).first()
    return [Attempt(*row, *webhook) for row in rows] if webhook else []


def conclude(database: Database, attempt: Attempt, answer: int | str) -> None:
    """`answer` is the receiver's status, or why there was none."""
    own = update(deliveries).filter_by(id=attempt.delivery_id, status="pending")
    error = answer if isinstance(answer, str) else f"The receiver answered {answer}."
    with database.write() as connection:
        if isinstance(answer, int) and 200 <= answer < 300:
            connection.execute(own.values(status="delivered", last_error=None))
        elif answer == HTTPStatus.GONE:  # by the standard, the receiver wants no more
            ended = update(webhooks).filter_by(id=attempt.webhook_id).values(disabled_at=now())
            connection.execute(ended)
            waiting = update(deliveries).filter_by(webhook_id=attempt.webhook_id, status="pending")
            connection.execute(waiting.values(status="failed", last_error=error))
        else:
            pause = min(2 ** (attempt.number - 1), _LONGEST_PAUSE_SECONDS)
            retry = own.filter_by(attempts=attempt.number).values(
                status="failed" if attempt.number >= MAX_ATTEMPTS else "pending",
                due_ms=database.now_ms + 1000 * pause,
                last_error=error,
            )
            connection.execute(retry)
