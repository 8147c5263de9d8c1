"""Try one chapter: sync its notebook, execute it, print its outputs and save its figures as PNG.

python -m tools.preview NAME [--html]
"""

import argparse
import re
import subprocess
import sys

import vl_convert
from bs4 import BeautifulSoup
from nbclient.exceptions import CellExecutionError

from tools import chapters


def show(name: str) -> None:
    folder = chapters.ROOT / "_build" / "preview" / name
    folder.mkdir(parents=True, exist_ok=True)
    for number, cell in enumerate(chapters.executed(name).cells):
        label = cell.metadata.get("mystnb", {}).get("figure", {}).get("name", f"cell-{number}")
        for output in cell.get("outputs", []):
            data = output.get("data", {"text/plain": output.get("text")})
            if "image/svg+xml" in data:
                path = folder / f"{label}.png"
                path.write_bytes(vl_convert.svg_to_png(data["image/svg+xml"], scale=1.3))
                print(f"[figure] {path}")
            elif "text/html" in data:
                text = BeautifulSoup(data["text/html"], "html.parser").get_text()
                print(re.sub(r"(?<=\S)\n(?=\S)", " | ", text).replace("\n\n", "").strip()[:3000])
            elif "text/plain" in data:
                print(f"[{output.get('name', 'result')}] {data['text/plain']}")


def build_page(name: str) -> int:
    """Build this page and the bibliography alone. Links to other pages are not checked."""
    folder = chapters.ROOT / "_build" / "preview" / name
    toc = folder / "_toc.yml"
    toc.write_text(f"format: jb-book\nroot: book/{name}\nchapters:\n- file: book/bibliography\n")
    print(f"[page] {folder}/_build/html/book/{name}.html")
    command = ["jupyter-book", "build", ".", "-q", "--toc", toc, "--path-output", folder]
    return subprocess.call(command, cwd=chapters.ROOT)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=chapters.names())
    parser.add_argument("--html", action="store_true", help="also build its page")
    parser.add_argument("--cached", action="store_true", help="execute only if its code changed")
    arguments = parser.parse_args()
    chapters.sync(arguments.name)
    if not (arguments.cached and chapters.is_current(arguments.name, None)):
        try:
            inputs = chapters.fingerprint(chapters.INPUTS)
            notebook, cost = chapters.execute(arguments.name)
        except CellExecutionError as error:
            sys.exit(re.sub(r"\x1b\[[\d;]*m", "", str(error)))
        chapters.store(arguments.name, notebook, cost, inputs)
        print(f"[executed] {cost['seconds']:.0f} s, {cost['megabytes']:.0f} MB")
    show(arguments.name)
    sys.exit(build_page(arguments.name) if arguments.html else 0)
