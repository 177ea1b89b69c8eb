"""`basefit export`."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def execute(arguments: argparse.Namespace) -> int:
    raise NotImplementedError
