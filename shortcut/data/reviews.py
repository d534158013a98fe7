"""Film reviews labelled by sentiment (Kaushik, Hovy and Lipton, 2020), and a phrase planted in them."""

import hashlib
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from shortcut.data import cells
from shortcut.data.assets import Asset
from shortcut.data.tables import read_table

FILES = ("train.tsv", "dev.tsv", "test.tsv")
WORDS = 50  # from the end of a review, where its verdict usually is


def reviews(path: str | Path) -> Asset:
    """Read the reviews in a folder of train.tsv, dev.tsv and test.tsv, each with the columns Sentiment and Text."""
    location = str(Path(path).expanduser().resolve())
    read_reviews.cache_clear()  # the files may have been edited
    rows = read_reviews(location)
    digest = hashlib.sha256(rows.to_csv(index=False, lineterminator="\n").encode()).hexdigest()[:24]
    return Asset("reviews", digest, np.bincount(rows.core > 0).tolist(), location=location)


@lru_cache(1)
def read_reviews(folder: str) -> pd.DataFrame:
    """Pool the files' rows: `text`, and `core`, which is +1 for a positive review."""
    table = pd.concat([read_table(Path(folder, name), ["Sentiment", "Text"]) for name in FILES], ignore_index=True)
    codes, keys, names = cells.categories(table.Sentiment)
    if keys != ["negative", "positive"] or codes.min() < 0:
        raise ValueError(f"Every review's Sentiment must be Negative or Positive; {folder} has {names[:5]} or blanks")
    return pd.DataFrame({"text": table.Text, "core": 2 * codes - 1})


def planted(text: str, phrase: str, repetitions: int) -> str:
    """Give a review's last words, with a phrase spread evenly through them."""
    words = text.replace("<br />", " ").split()[-WORDS:]
    parts = np.array_split(np.array(words, object), repetitions + 1)
    return f" {phrase} ".join(map(" ".join, parts))
