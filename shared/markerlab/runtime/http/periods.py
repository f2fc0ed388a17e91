"""Filtering a list by time."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AwareDatetime, Field
from sqlalchemy import ColumnElement

from markerlab.runtime.http.paging import Filters
from markerlab.runtime.schema import first_id_at

# Within what can be converted to UTC.
LAST_MOMENT = datetime(9999, 1, 1, tzinfo=UTC)
Moment = Annotated[AwareDatetime, Field(ge=datetime(1970, 1, 1, tzinfo=UTC), lt=LAST_MOMENT)]


class PeriodFilters(Filters):
    since: Moment | None = Field(None, description="Made at this time or later.")
    until: Moment | None = Field(None, description="Made before this time.")

    def period(self, created_at: ColumnElement[datetime]) -> list[ColumnElement[bool]]:
        conditions = []
        if self.since:
            conditions.append(created_at >= self.since)
        if self.until:
            conditions.append(created_at < self.until)
        return conditions

    def period_of_ids(self, id: ColumnElement[str]) -> list[ColumnElement[bool]]:
        """For rows whose time is that of their id, which is indexed."""
        conditions = []
        if self.since:
            conditions.append(id >= first_id_at(self.since))
        if self.until:
            conditions.append(id < first_id_at(self.until))
        return conditions
