"""What the commands print."""

import json
import re
import sys
from typing import Any

import numpy as np
import pandas as pd


def _printable(text: str) -> str:
    """Names come from users' files, and must not steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", text)


def say(*paragraphs: Any) -> None:
    print(_printable("\n\n".join(map(str, paragraphs))))


def complain(message: str) -> None:
    print(_printable(" ".join(message.split())), file=sys.stderr)


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return {
            str(name): dict(zip(map(str, value.columns), _plain(row), strict=True))
            for name, row in zip(value.index, value.to_numpy(), strict=True)
        }
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic | pd.Index):
        return _plain(value.tolist())
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value


def say_json(**facts: Any) -> None:
    print(json.dumps(_plain(facts), default=str))
