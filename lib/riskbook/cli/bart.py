"""The `riskbook bart` commands."""

import argparse


def register(commands: argparse._SubParsersAction) -> None:
    summary = commands.add_parser("summary", help="count each participant's balloons")
    summary.add_argument("file")
    summary.set_defaults(run=_summary)


def _summary(arguments: argparse.Namespace) -> None:
    from .. import bart
    from ..tables import csv_text

    print(csv_text(bart.summary(bart.read(arguments.file))), end="")
