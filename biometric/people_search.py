"""Search and paginate the enrolled people. This needs no key."""

from typing import NamedTuple

import sqlalchemy as sa

from ..shared.database import Database, get_utc_now, validate_name
from ..shared.text_search import SearchQuery
from .results import EnrolledPerson
from .storage.repository import describe_person
from .storage.tables import people


class PeoplePage(NamedTuple):
    entries: list[EnrolledPerson]
    total_count: int  # of all matches


def search_people(
    database: Database,
    search: str,
    *,
    person: str | None,
    locked_only: bool,
    offset: int,
    limit: int,
) -> PeoplePage:
    """Return a page of the people whose name matches `search`, in order of enrollment.

    `person` restricts them to that exact name.
    """
    query = SearchQuery(search)
    condition: sa.ColumnElement[bool] = (
        people.c.locked_until > get_utc_now() if locked_only else sa.true()
    )
    if person is not None:
        condition &= people.c.person == validate_name(person)
    with database.begin_read() as connection:
        if query.words:  # in Python, because SQLite folds the case of ASCII only
            names = connection.execute(sa.select(people.c.id, people.c.person).where(condition))
            ids = sorted(person_id for person_id, name in names if query.matches(name))
            total_count = len(ids)
            selection = people.select().where(people.c.id.in_(ids[offset : offset + limit]))
        else:
            count_query = sa.select(sa.func.count()).select_from(people).where(condition)
            total_count = connection.execute(count_query).scalar_one()
            selection = people.select().where(condition).offset(offset).limit(limit)
        rows = connection.execute(selection.order_by(people.c.id))
        return PeoplePage([describe_person(row) for row in rows], total_count)
