"""The Python samples of the docs."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[3]


def samples_in(text):
    return re.findall(r"^```python\n(.*?)^```", text, re.M | re.S)


def samples(page, heading):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return samples_in(text.split(f"\n## {heading}\n")[1].split("\n## ")[0])


def load(page, heading):
    """Runs a section's samples, and gives their names."""
    # Celery refuses a second task of one name, and test_docs.py has run the sample too.
    names = {"__name__": "loaded"}
    for source in samples(page, heading):
        exec(source, names)
    return names
