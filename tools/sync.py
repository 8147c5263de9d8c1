"""Write each chapter's notebook from its text. Exits 1 if any was out of step.

python -m tools.sync [NAME...]
"""

import sys

from tools import chapters

if __name__ == "__main__":
    changed = [name for name in sys.argv[1:] or chapters.names() if chapters.sync(name)]
    sys.exit(f"Rewrote the notebooks of: {', '.join(changed)}" if changed else 0)
