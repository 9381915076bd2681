"""Which new templates a person's name accepts."""

from collections import defaultdict
from collections.abc import Mapping

from faceveil.errors import BadInput, DifferentPerson
from faceveil.gallery.rows import Entry, Rows
from faceveil.results import Enrolment, Refusal
from faceveil.schemes.protocol import Scheme
from faceveil.thresholds import Thresholds

MAX_TEMPLATES = 1000  # for one person
_CLEARLY_ANOTHER = 0.02  # the false match rate of the test: 200 times looser than `verify`
# One photo's templates stay above this through a robust picture, or a hundred re-keyings. So a
# repeat is recognised by its template, and no hash of a photo is needed.
_SAME_PHOTO = 0.99


def admit(
    rows: Rows,
    entries: Mapping[int, Entry],
    scheme: Scheme,
    thresholds: Thresholds,
    *,
    force: bool,
) -> Enrolment:
    """Add the entries that are new and fit their names. They come by position, for the report."""
    held = defaultdict(list)
    for entry in rows.entries({entry.name for entry in entries.values()}):
        held[entry.name].append(entry)
    least = -1.0 if force else thresholds.for_pairs(_CLEARLY_ANOTHER).value
    report, admitted = Enrolment(), []
    for position, entry in entries.items():
        try:
            if _is_new(entry, held[entry.name], scheme, least):
                held[entry.name].append(entry)
                admitted.append(entry)
            else:
                report.duplicates += 1
        except BadInput as error:
            report.refusals.append(Refusal(position, error))
    rows.add(admitted)
    report.added = len(admitted)
    return report


def _is_new(entry: Entry, held: list[Entry], scheme: Scheme, least: float) -> bool:
    if not held:
        return True
    scores = scheme.scores(entry.template, [other.template for other in held])
    # A template from another stego picture is no stand-in: it goes when that picture is revoked.
    if any(held[at].origin in (None, entry.origin) for at in (scores >= _SAME_PHOTO).nonzero()[0]):
        return False
    if scores.max() < least:
        raise DifferentPerson(
            f"this face is clearly not the person enrolled as {entry.name!r}; choose another name, "
            "or force the enrolment"
        )
    if len(held) >= MAX_TEMPLATES:
        raise BadInput(f"{entry.name!r} already has the limit of {MAX_TEMPLATES} templates")
    return True
