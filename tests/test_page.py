import pandas as pd
import pytest
from myst_nb.core.variables import format_plain_text

from riskbook import page


@pytest.mark.parametrize(
    ("value", "printed"),
    [
        ("10,800", "10,800"),
        ("0.120", "0.120"),
        ("38.0, 38.1", "38.0, 38.1"),
        ("-2.8 (-10.2 to 4.7)", "−2.8 (−10.2 to 4.7)"),
        ("1e-05 in a 12-pump task", "1e-05 in a 12-pump task"),
        (64, "64"),
    ],
)
def test_the_build_prints_a_quoted_number_as_it_was_formatted(monkeypatch, value, printed):
    shown = []
    monkeypatch.setattr(page, "display", lambda output, **_: shown.append(output))
    page.quote(name=value)
    (text,) = shown[0].values()
    assert format_plain_text(text, "") == printed


def test_one_format_serves_every_column_but_the_named_index():
    shares = pd.DataFrame({"share": [0.25]}, pd.Index(["<eu>"], name="model"))
    html = page.table(shares, "Shares", "{:.0%}").data
    assert "25%" in html and "&lt;eu&gt;" in html
