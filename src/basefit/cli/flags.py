"""The flags that several commands share."""

from argparse import ArgumentParser
from typing import get_args

from basefit.comparison.result import Pick


def add_force(parser: ArgumentParser) -> None:
    """`--force`, for a command that writes a file of the user's choosing."""
    parser.add_argument(
        "--force",
        action="store_true",
        help="replace an output that basefit did not write, or that has changed",
    )


def add_pick(parser: ArgumentParser) -> None:
    """`--pick`, for a command that takes one run of a sweep."""
    parser.add_argument(
        "--pick",
        choices=get_args(Pick),
        default="simplest",
        help="recommend the simplest run that is as good as the best (the default), or the best itself",
    )
