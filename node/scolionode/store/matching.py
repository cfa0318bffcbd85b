"""One search for studies and jobs alike: by any part of a name, a Patient ID or an accession number."""

from sqlalchemy import ColumnElement, Connection, Table, select

from scolionode.store.folding import search_words


def matching(
    db: Connection, table: Table, typed: str, *conditions: ColumnElement[bool], limit: int, offset: int = 0
) -> list[int]:
    """The rows' numbers, newest first, but with those whose whole ID or accession number was typed before the rest."""
    query = select(table.c.id).where(*conditions)
    if not (typed := typed.strip()):
        return list(db.scalars(query.order_by(table.c.id.desc()).limit(limit).offset(offset)))
    whole = table.c.patient_id.in_({typed, typed.upper(), typed.lower()}) | (table.c.accession_key == typed.casefold())
    exact = sorted(db.scalars(query.where(whole)), reverse=True)
    first = exact[offset : offset + limit]
    # With a name of its own, the text is read from its narrow index, and a row only where the text matches.
    text = table.alias()
    words = (text.c.search.contains(word, autoescape=True) for word in search_words(typed))
    rest = query.join_from(text, table, text.c.id == table.c.id).where(*words, ~whole).order_by(text.c.id.desc())
    return [*first, *db.scalars(rest.limit(limit - len(first)).offset(max(0, offset - len(exact))))]
