"""Runs every Python sample in the docs, and the demo."""

import re

import pytest
from manual import ROOT, samples, samples_in

PAGES = [ROOT / "README.md", *ROOT.glob("python/README.md"), *sorted(ROOT.glob("docs/**/*.md"))]
SECTIONS = [
    pytest.param(found, id=f"{page.name}: {section.splitlines()[0]}")
    for page in PAGES
    for section in page.read_text("utf-8").split("\n## ")
    if (found := samples_in(section))
]
assert SECTIONS
FIRST_URL = "http://localhost:8099"


@pytest.mark.parametrize("found", SECTIONS)
def test_a_sections_samples_run(found, request):
    # A sample's store is replaced by one of the test's own.
    source = re.sub(
        r'"redis://.*?"', lambda _: repr(request.getfixturevalue("redis").url), "".join(found)
    )
    source = re.sub(r'"file://.*?"', lambda _: repr(request.getfixturevalue("folder")), source)
    if FIRST_URL in source:
        source = source.replace(FIRST_URL, request.getfixturevalue("refusing"))
    if "import grpc" in source:  # Its threads would upset every later test that forks.
        request.getfixturevalue("run_script")(f"import logging\nlogging.disable()\n{source}")
        return
    names = {"__name__": "sample"}
    exec(source, names)
    if "fleet" in names:
        names["fleet"].close()


def test_the_first_example_prints_what_the_guide_says(refusing, capsys):
    exec(samples("python.md", "A first example")[0].replace(FIRST_URL, refusing), {})
    *failed, rejected = capsys.readouterr().out.splitlines()
    assert failed == ["The call failed."] * 5
    guide = (ROOT / "docs/python.md").read_text("utf-8")
    assert re.sub(r"over .*s,", "over 0.1 s,", rejected) in guide.splitlines()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def anchors(text):
        headings = re.findall(r"^#+ (.*)", text, re.M)
        return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]

    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target.read_text("utf-8"))


def test_the_demo_runs(run_script):
    printed = run_script((ROOT / "examples" / "demo.py").read_text("utf-8"))
    story = re.findall(r"timed out|rejected|circuit is \w+|Waiting time saved", printed)
    assert re.fullmatch(
        r"(timed out,){5}circuit is open,(rejected,)+"
        r"circuit is half_open,circuit is closed,Waiting time saved",
        ",".join(story),
    )
