"""Figures, drawn with matplotlib. It is slow to import and large, so only child processes import these modules."""

from typing import Literal

Format = Literal["svg", "png"]
