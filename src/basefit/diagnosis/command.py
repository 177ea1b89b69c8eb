"""The interface through which diagnosis tries overrides on the run's command."""

from collections.abc import Sequence
from typing import Protocol

from basefit.config.schema import Config, Model
from basefit.evaluation.setup import Setup


class Command(Protocol):
    """A run's command line. `changes` are overrides to add to it, and None stands for a refusal."""

    def config(self, changes: Sequence[str]) -> Config | None:
        """The config that the changed command composes."""

    def setup(self, changes: Sequence[str]) -> Setup | None:
        """What the changed command would fit. Also None if that holds a row which this run has sealed."""

    def accepts(self, changes: Sequence[str]) -> bool:
        """Whether the changed command passes every check that a run makes before its fits."""

    def model_option(self, name: str) -> Model:
        """The model of that file, in the folders that this command reads."""

    def as_overrides(self, changes: Sequence[str]) -> tuple[str, ...]:
        """The changes, rewritten so that they take effect and undo none of the user's settings."""
