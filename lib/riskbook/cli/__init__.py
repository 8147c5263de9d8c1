"""The `riskbook` command. Its modules import the science inside functions, so help is instant."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any

from riskbook.cli import bart, foraging, foraging_fit
from riskbook.errors import InputError, as_flags


def build_parser() -> argparse.ArgumentParser:
    """Every command. Each sets `run`, a function from its arguments to an exit status."""
    parser = _Parser(
        prog="riskbook",
        description="Computational models of risky choice.",
        epilog="Exit status: 0 done, 2 bad input, 3 written but not converged, 130 interrupted.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    tasks = parser.add_subparsers(title="tasks", metavar="TASK", required=True)

    def task(name: str, about: str) -> argparse._SubParsersAction:
        commands = tasks.add_parser(name, help=about, description=about)
        return commands.add_subparsers(title="commands", metavar="COMMAND", required=True)

    bart.register(task("bart", "the Balloon Analogue Risk Task"))
    foraging_commands = task("foraging", "the foraging game")
    foraging.register(foraging_commands)
    foraging_fit.register(foraging_commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    # Altair's validator would spend seconds building this optional grammar, which no chart needs.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    atexit.register(gc.freeze)  # or Python searches every library for garbage as it exits
    arguments = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # CSV is UTF-8 whatever the locale
    # A job that is told to stop, or loses its terminal, tidies up as it does after Ctrl-C.
    stops = [s for s in signal.Signals if s.name in ("SIGTERM", "SIGHUP")]
    stops = [stop for stop in stops if signal.getsignal(stop) is signal.SIG_DFL]
    for stop in stops:
        signal.signal(stop, signal.default_int_handler)
    try:
        with as_flags():
            status = arguments.run(arguments) or 0
        sys.stdout.flush()
        return status
    except InputError as error:
        print(error, *getattr(error, "__notes__", []), sep="\n", file=sys.stderr)
        return 2
    except KeyboardInterrupt as error:
        saved = getattr(error, "__notes__", [])
        print("\nInterrupted. Earlier results are as they were.", *saved, file=sys.stderr)
        return 130
    except BrokenPipeError:  # as in `riskbook ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    finally:
        for stop in stops:
            signal.signal(stop, signal.SIG_DFL)


class _Parser(argparse.ArgumentParser):
    """Suggests the nearest name for a mistyped one. Its commands' parsers are of this class too."""

    def __init__(self, **options: Any) -> None:
        super().__init__(suggest_on_error=True, **options)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print("riskbook", version("riskbook"))
        parser.exit()
