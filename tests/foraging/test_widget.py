import os
import secrets
import socket
import subprocess
import sys
import time

import pytest

from riskbook import foraging
from riskbook.errors import InputError

pytest.importorskip("anywidget")
NOTEBOOK = [
    "from riskbook import foraging\n"
    "rules = foraging.Rules(steps=20, step_seconds=0.1, wake_chances=(0, 0, 0), last_wake=20)\n"
    "game = foraging.Play('low', seed=1, rules=rules)\n"
    "game",
    "game.save('mine.csv')\nprint('saved', len(game.episodes))",
]


def test_only_finished_episodes_are_kept_and_starts_alternate():
    game = foraging.Play("high", seed=1)
    with pytest.raises(InputError, match="No episode"):
        _ = game.episodes
    for _ in range(2):
        for key in ["left", "space", "no such key", *["stay"] * 80, "space"]:
            game.press(key)
    game.press("down")
    table = foraging.validate(game.episodes)
    assert foraging.outcomes(table)["start"].tolist() == ["robber", "safe"]
    assert table["x"][:3].tolist() == [22, 21, 21]


@pytest.fixture
def lab(tmp_path):
    """The address of the notebook in a JupyterLab of its own, on loopback."""
    pytest.importorskip("jupyterlab")
    from nbformat import v4, write

    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    cells = [v4.new_code_cell(source) for source in NOTEBOOK]
    write(v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "play.ipynb")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port, token = free.getsockname()[1], secrets.token_hex()
    folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    own = {name: str(tmp_path / name) for name in folders} | {"JUPYTER_TOKEN": token}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"]
    offline = ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    offline += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    command = [sys.executable, "-m", "jupyterlab", *options, *offline]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | own) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/lab/tree/play.ipynb?token={token}"
        finally:
            server.terminate()


def test_a_reader_plays_with_the_arrow_keys_and_saves(browser, lab, tmp_path):
    from playwright.sync_api import expect

    page, patience = browser.new_page(viewport={"width": 1200, "height": 1000}), 120_000
    page.set_default_timeout(patience)

    def run_cell(number):
        page.locator(".jp-CodeCell .cm-content").nth(number).click()
        page.keyboard.press("Control+Enter")

    def sees(text):
        expect(page.locator(".jp-Notebook")).to_contain_text(text, timeout=patience)

    page.goto(lab)
    page.get_by_text("| Idle").wait_for()
    run_cell(0)
    page.locator(".foraging-play svg").click()
    page.keyboard.down("ArrowLeft")
    page.keyboard.press("Space")
    sees("Episodes finished: 1")
    page.keyboard.up("ArrowLeft")
    page.keyboard.press("Space")
    sees("Step 0 of 20")
    page.keyboard.down("ArrowUp")
    page.keyboard.press("Space")
    sees("Episodes finished: 2")
    page.keyboard.up("ArrowUp")
    run_cell(1)
    sees("saved 42")
    page.close()

    table = foraging.read(tmp_path / "mine.csv", foraging.Rules(steps=20, last_wake=20))
    assert table.query("step == 20")[["x", "y"]].to_numpy().tolist() == [[2, 15], [0, 15]]
