"""A run's report for a place that other people read."""

import re

from basefit.report.page import render
from basefit.runs.folder import RunFolder
from basefit.views.summary import as_of_now

# Users' text is escaped, so it can neither start nor end this.
WORST_ROWS = re.compile(r"(<h3>Worst-predicted val rows</h3>).*?</table></div>", re.DOTALL)
PICTURES = re.compile(r'<section class="grid" id="series-pictures">.*?</section>', re.DOTALL)
NO_PICTURES = '<p class="quiet">They show every value of a series, so this copy leaves the pictures out.</p>'
LEFT_OUT = r'\1<p class="quiet">They are left out of this copy. The report in the run folder lists them.</p>'


def shared_report(folder: RunFolder) -> str:
    """The stored report without its rows of the table. A quick run has none, and gives the brief one."""
    if (stored := folder.file("report.html")).exists():
        return PICTURES.sub(NO_PICTURES, WORST_ROWS.sub(LEFT_OUT, stored.read_text(encoding="utf-8")))
    return render("brief.html", result=as_of_now(folder))
