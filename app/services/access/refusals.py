"""The audit trail's `refused` entries, of which a flood of refused requests makes only a few."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from app.services.access.audit import Entry

# For each key, and for all callers without one together, from one call of `summarise` to the next.
MOST_ENTRIES = 20
_MOST_ADDRESSES = 10
_OTHER_ADDRESSES = "others"


class Refusal(NamedTuple):
    actor: str
    subject: str
    address: str
    route: str
    status: int


@dataclass
class _Recent:
    entered: set[Refusal] = field(default_factory=set)
    others_by_address: Counter[str] = field(default_factory=Counter)


class Refusals:
    """Each key has its own allowance, so a stranger's flood cannot hide what a key tried. For the event loop only."""

    def __init__(self) -> None:
        self._recent: defaultdict[str, _Recent] = defaultdict(_Recent)

    def note(self, refusal: Refusal) -> Entry | None:
        """Gives the entry to write now, or counts the refusal if it is a repeat or the allowance is spent."""
        recent = self._recent[refusal.actor]
        if refusal not in recent.entered and len(recent.entered) < MOST_ENTRIES:
            recent.entered.add(refusal)
            details = {"address": refusal.address, "route": refusal.route, "status": refusal.status}
            return Entry(refusal.actor, "refused", refusal.subject, details)
        counts = recent.others_by_address
        counts[refusal.address if refusal.address in counts or len(counts) < _MOST_ADDRESSES else _OTHER_ADDRESSES] += 1
        return None

    def summarise(self) -> list[Entry]:
        """Gives one entry for each key whose refusals were only counted, and renews every allowance."""
        ended, self._recent = self._recent, defaultdict(_Recent)
        return [
            Entry(actor, "refused", "*", {"count": counts.total(), "addresses": dict(counts)})
            for actor, recent in ended.items()
            if (counts := recent.others_by_address)
        ]
