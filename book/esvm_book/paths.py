"""Where the book keeps things."""

from pathlib import Path

BOOK = Path(__file__).resolve().parents[1]
RESULTS = BOOK / "results"
BUILD = BOOK / "_build"
