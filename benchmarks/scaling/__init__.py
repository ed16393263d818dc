"""Scaling studies: problems → jobs → study → table and plot, and study → model → prediction."""
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class Refusal(Exception):
    """The call or a file is at fault."""
