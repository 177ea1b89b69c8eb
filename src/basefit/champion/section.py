"""What the summary and the report show of a run against its champion."""

from collections.abc import Iterable

from basefit.champion.result import AGAINST
from basefit.champion.wording import gain_in_words
from basefit.runs.result import RunResult
from basefit.views.section import Line, Section, Slot


class AgainstSection(Section):
    """Whether the run beats the champion."""

    shareable = (AGAINST,)

    def lines(self, result: RunResult, full: bool) -> Iterable[Line]:
        if found := result[AGAINST]:
            words = (f"{found.relation or 'no verdict'}.", gain_in_words(found, result), *found.notes)
            yield Line("Against", " ".join(words), Slot.VERDICT)


SECTIONS = (AgainstSection(),)
