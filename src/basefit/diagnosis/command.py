"""The run's own command, which advice is composed onto."""

from collections.abc import Sequence
from typing import Protocol

from basefit.config.schema import Config, Model
from basefit.evaluation.setup import Setup


class Command(Protocol):
    """`changes` are overrides to add to it. None stands for a refusal."""

    def config(self, changes: Sequence[str]) -> Config | None:
        """The config that the changed command composes."""

    def setup(self, changes: Sequence[str]) -> Setup | None:
        """What the changed command would fit. Also None if that holds a row which this run has sealed."""

    def accepts(self, changes: Sequence[str]) -> bool:
        """Whether the changed command passes every check that a run makes before its fits."""

    def model_option(self, name: str) -> Model:
        """The model of that file, in the folders that this command reads."""

    def spelt(self, changes: Sequence[str]) -> tuple[str, ...]:
        """The changes, so written that they take effect and undo nothing else of the user's."""
