"""`--against`: naming the champion before a run starts."""

from pathlib import Path

from basefit.config.compose import Plan
from basefit.errors import BasefitError
from basefit.pipeline.choose import one_run


def champion_of(planned: Plan, name: str | None, needed_by: str | None = None) -> Path | None:
    """The finished run that `name` means. `needed_by` is an argument that makes no sense without one."""
    if not name:
        if needed_by or name == "":
            raise BasefitError(
                f"{needed_by or 'The gate'} needs a champion. Name its run with --against RUN."
            )
        return None
    if planned.sweep:
        raise BasefitError(
            "--against judges one run, and this is a sweep. Run it without, and then run its best job "
            "against the champion."
        )
    folder = one_run(name, planned.jobs[0].config.outputs, "show")
    folder.finished.require_model()
    return folder.path
