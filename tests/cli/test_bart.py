import io
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from riskbook import bart
from riskbook.cli import bart as options
from riskbook.cli import main
from riskbook.plots import bart_report, renderer

SAMPLES = Path(__file__).parents[1] / "bart" / "samples"
IDS = ["007", "7", "NA", "=1+1", "<img src=x onerror=alert(1)>", "Zoë"]


def run(*arguments):
    return main(["bart", *map(str, arguments)])


def table(source):
    return pd.read_csv(source, dtype={"participant": str, "group": str}, keep_default_na=False)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Two models, fitted too briefly to converge, to people with awkward ids."""
    folder = tmp_path_factory.mktemp("study")
    data = bart.simulate("eu", 6, 12, seed=1, capacity=16).iloc[:, :4]
    who = data["participant"].astype(int) - 1
    data["participant"] = who.map(dict(enumerate(IDS)))
    data = data.assign(Group=who.mod(2).map({0: "<b>a", 1: "01"}), age=20 + who, email="x@secret")
    data.to_csv(folder / "study.csv", index=False)
    settings = "--by group --covariate tau=age --prior tau=0.5,0.75,0.25 --capacity 16 --seed 3"
    settings += " --model eu --model par4 --draws 30 --chains 2 --cores 1"
    assert run("fit", folder, *settings.split(), "--out", folder / "results") == 3
    return folder / "results"


def test_help_imports_no_science():
    code = "import sys, riskbook.cli as c; c.build_parser(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"numpy", "pandas"} & set(loaded.stdout.split())
    assert list(options.MODELS) == list(bart.MODELS)


def test_a_mistyped_command_gets_a_suggestion(capsys):
    with pytest.raises(SystemExit):
        main(["bart", "simulat"])
    assert "maybe you meant 'simulate'" in capsys.readouterr().err


def test_summary_loads_nothing_that_only_a_fit_needs():
    code = "import sys, riskbook.cli as c; c.main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", code, "bart", "summary", SAMPLES / "table.csv"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "pandas" in loaded and not {"xarray", "numba", "altair"} & set(loaded)


def test_summary_prints_csv_and_nothing_else(capsys):
    assert run("summary", SAMPLES / "psychopy.csv") == 0
    assert (
        capsys.readouterr().out
        == "participant,balloons,pumps,bursts,adjusted_score\n007,4,16,1,3.0\n"
    )


def test_simulate_repeats_and_reads_back(tmp_path, capsys):
    command = [
        "simulate",
        "--participants",
        3,
        "--set",
        "rho=0.5",
        "--seed",
        1,
        "--out",
        tmp_path / "a",
    ]
    assert run(*command) == 0
    assert run(*command) == 2
    expected = bart.simulate("eu", 3, seed=1, rho=0.5)
    pd.testing.assert_frame_equal(table(tmp_path / "a"), expected)
    assert run("summary", tmp_path / "a") == 0
    assert table(io.StringIO(capsys.readouterr().out))["pumps"].sum() == expected["pumps"].sum()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--by site", "no column `site`"),
        ("--covariate phi=age --model eu", "no parameter `phi`"),
        ("--covariate rho=age+", "not a formula"),
        ("--prior rho=0,-1,1", "above 0"),
        ("--model eu --model two-parameter", "--risk"),
        ("--covariate log(age+)", "not a formula"),
        ("--retest", "as --within"),
        ("--correlate height", "`height`"),
        ("--capacity 5", "took 8 pumps"),
    ],
)
def test_bad_options_are_refused_before_sampling(tmp_path, capsys, monkeypatch, arguments, message):
    monkeypatch.setattr(bart, "fit", lambda *_, **__: pytest.fail("sampled"))
    assert run("fit", SAMPLES / "table.csv", *arguments.split(), "--out", tmp_path / "out") == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_fit_writes_what_python_gives(results):
    for model in ("eu", "par4"):
        fit = bart.load(results / model)
        pd.testing.assert_frame_equal(
            table(results / model / "group.csv"), bart.group_estimates(fit)
        )
        people = table(results / model / "participants.csv")
        assert list(people) == ["participant", "parameter", "median", "mean", "hdi_low", "hdi_high"]
        assert set(people["participant"]) == set(IDS) - {"=1+1"} | {"'=1+1"}
        assert len(table(results / model / "effects.csv")) > 0
        assert "email" not in bart.fitted_data(fit)
    assert set(table(results / "comparison.csv")["model"]) == {"eu", "par4"}


def test_earlier_results_survive_a_rerun_and_ctrl_c(results, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    def snapshot():
        return {path: path.is_file() and path.read_bytes() for path in results.rglob("*")}

    before = snapshot()
    monkeypatch.setattr(bart, "fit", interrupt)
    assert run("fit", results.parent, "--out", results) == 2
    assert run("fit", results.parent, "--out", results, "--overwrite") == 130
    assert snapshot() == before


def test_a_saved_fit_gives_the_same_report(results, tmp_path):
    assert run("report", results, "--out", tmp_path / "again.html") == 3
    assert (tmp_path / "again.html").read_bytes() == (results / "report.html").read_bytes()


def test_the_report_stands_alone_offline(results, browser, tmp_path):
    page = browser.new_context(offline=True, viewport={"width": 375, "height": 700}).new_page()
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    alone = Path(shutil.copy(results / "report.html", tmp_path))
    page.goto(alone.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()]
    assert set(IDS) | {"<b>a"} <= set(page.locator("td").all_text_contents())
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) == len(list(results.glob("figures/*.svg"))) == 11 and min(widths) > 100
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    text = " ".join(page.inner_text("main").split())
    for said in ("Not converged", "72 balloons of 6 participants", "seed 3", "Normal(0.5, 0.75)"):
        assert said in text
    for said in ("eu is the exponential weight updating model", "3 in 01", "Holm"):
        assert said in text


BRIEF = ["--seed", 1, "--draws", 20, "--chains", 2, "--cores", 1]


@pytest.mark.parametrize("failing", ["report", "par4", "interrupt"])
def test_a_finished_fit_survives_whatever_fails_next(tmp_path, monkeypatch, capsys, failing):
    def fail(*_, **__):
        raise KeyboardInterrupt if failing == "interrupt" else MemoryError

    real = bart.fit
    if failing == "report":
        monkeypatch.setattr("riskbook.plots.bart_page.render", fail)
    else:
        monkeypatch.setattr(bart, "fit", lambda d, m, **o: (real if m == "eu" else fail)(d, m, **o))
    command = "fit", SAMPLES / "table.csv", "--model=eu", "--model=par4", *BRIEF, "--out", tmp_path
    if failing == "interrupt":
        assert run(*command) == 130 and "is saved in" in capsys.readouterr().err
    else:
        with pytest.raises(MemoryError, match="is saved in"):
            run(*command)
    saved = bart.group_estimates(bart.load(tmp_path / "eu"))
    pd.testing.assert_frame_equal(table(tmp_path / "eu" / "group.csv"), saved)
    assert not list(tmp_path.glob(".riskbook-*"))


def test_without_charts_everything_else_is_written(results, tmp_path, monkeypatch, caplog):
    def stopped(spec):
        raise renderer.RenderError

    monkeypatch.setattr(renderer, "_draw", stopped)
    assert run("report", results, "--out", tmp_path) == 3
    assert "could not be drawn" in caplog.text
    written, whole = ({f.name for f in out.rglob("*.*")} for out in (tmp_path, results))
    assert written == {name for name in whole if not name.endswith(".svg")}


def test_names_reach_the_terminal_and_no_shared_file(tmp_path, capsys):
    data = bart.simulate("par4", 4, 10, seed=1).iloc[:, :4].replace({"4": "Imogen"})
    data.to_csv(tmp_path / "all.csv", index=False)
    (tmp_path / "Osric withdrew.csv").write_text("note,date\nill,May\n")
    options = "--model", "par4", "--exclude", "participant=Imogen", *BRIEF
    assert run("fit", tmp_path, *options, "--out", tmp_path / "out") == 3
    said = capsys.readouterr().err
    for name in ("Imogen", "Osric"):
        assert name in said
        assert not any(name.encode() in f.read_bytes() for f in tmp_path.glob("out/**/*.*"))
    methods = (tmp_path / "out" / "report.html").read_text().partition('id="methods"')[2]
    assert "excluded by `participant`" in methods


def test_a_retest_and_a_correlation_from_a_folder_for_each_session(tmp_path):
    for seed, name in enumerate(["s1", "s2"]):
        (tmp_path / name).mkdir()
        data = bart.simulate("par4", 6, 10, seed=seed).iloc[:, :4]
        data.to_csv(tmp_path / name / "bart.csv", index=False)
    items = "".join(f"{who},{item},{who * item % 5}\n" for who in range(1, 6) for item in (1, 2))
    (tmp_path / "quiz.csv").write_text(f"participant,item,rating\n{items}")
    options = ["--within=folder", "--retest", "--correlate=rating", "--model=par4", "--correlated"]
    options += ["--participants", tmp_path / "quiz.csv", *BRIEF]
    out = tmp_path / "out"
    assert run("fit", tmp_path / "s1", tmp_path / "s2", *options, "--out", out) == 3
    retest, names = table(out / "par4" / "retest.csv"), bart.MODELS["par4"].names
    assert list(retest)[:5] == ["measure", "r", "hdi_low", "hdi_high", "r_separate"]
    assert retest["measure"].tolist() == [*names, "adjusted_score"]
    found = table(out / "par4" / "correlations.csv")
    assert list(found)[:6] == ["parameter", "variable", "r", "hdi_low", "hdi_high", "participants"]
    assert found["participants"].tolist() == [5] * 4
    assert "latent_correlation" in bart.load(out / "par4").posterior
    assert run("report", out, "--out", tmp_path / "again.html") == 3
    page = (tmp_path / "again.html").read_text()
    assert page == (out / "report.html").read_text() and "Retest reliability" in page


@pytest.mark.skipif(not bart.datasets.available("ds000030"), reason="needs the public files")
def test_the_summary_leads_with_the_difference_that_is_clear(tmp_path):
    fit = bart.fit(bart.datasets.load("ds000030"), "par4", by="diagnosis", seed=1, progress=False)
    page = bart_report.write_results({"par4": fit}, tmp_path / "report.html").read_text()
    first = page.partition('class="finding">')[2].partition("</li>")[0]
    assert "pump more in CONTROL than in SCHZ" in first and "0.78" in first
