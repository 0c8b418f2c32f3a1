from html import unescape

import pytest
from markdown_it import MarkdownIt

from drivehouse import Report

NAMES = [
    "a_b",
    "_a_ *b*",
    "50% & up",
    "a|b",
    "a\\|b",
    "C:\\new",
    "<b>x</b> &amp;",
    "[x](y)",
    "`$a$` ~~b~~",
    "two\nlines",
]


def test_names_stay_text_in_markdown():
    html = MarkdownIt("js-default", {"html": True}).render(Report([{"name": name} for name in NAMES]).markdown())
    cells = [text.removeprefix("<td>").removesuffix("</td>") for text in html.splitlines() if text.startswith("<td")]
    assert not any("<" in cell for cell in cells)
    assert list(map(unescape, cells)) == [name.replace("\n", " ") for name in NAMES]


@pytest.mark.parametrize(
    ("value", "written"),
    [
        ("a_b 5% & #1 {$}", r"a\_b 5\% \& \#1 \{\$\}"),
        ("\\input|~^", r"\textbackslash{}input\textbar{}\textasciitilde{}\textasciicircum{}"),
        ("[a]--<b>", r"{[}a{]}-{}-\textless{}b\textgreater{}"),
        (-0.123456, "$-$0.1235"),
        (None, "--"),
    ],
)
def test_names_stay_text_in_latex(value, written):
    assert f"\n{written} \\\\\n" in Report([{"name": value}]).latex()


def test_a_notebook_shows_every_row_in_full_as_text():
    name = "<script>" + "x" * 80
    html = Report([{name: number} for number in range(90)], [name], {name: [{"a": name}]})._repr_html_()
    assert (html.count("<tr>"), html.count("&lt;script&gt;" + "x" * 80), "<script" in html) == (93, 4, False)
