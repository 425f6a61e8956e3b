"""Draws the figures of docs/plots.md, by running that page's code.

usage: houses.py FOLDER

Run it at the top of the repository. It needs libmoose, matplotlib, pandas and scikit-learn.
"""

import re
import sys
from pathlib import Path

from matplotlib import pyplot
from PIL import Image  # type: ignore[import]

NAMES = ("diagnostics", "projection", "candidates", "ridge_path", "batches")

if __name__ == "__main__":
    page = Path("docs/plots.md").read_text("utf-8")
    exec("".join(re.findall(r"^```python\n(.*?)^```$", page, re.M | re.S)), {})
    for name, number in zip(NAMES, pyplot.get_fignums(), strict=True):
        path = Path(sys.argv[1], f"plot_{name}.png")
        pyplot.figure(number).savefig(path, dpi=80)
        Image.open(path).convert("RGB").quantize(128, Image.FASTOCTREE).save(path, optimize=True)
