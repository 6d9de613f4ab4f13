"""The one rule for writing a result: whatever was at its path before is kept."""

import sys
from itertools import count
from pathlib import Path


def write_keeping(path: Path, content: bytes) -> None:
    """An earlier file that differs moves aside to `NAME.earlier-1.EXT`, or the next number that is free."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists():
        if path.read_bytes() == content:
            return
        names = (path.with_stem(f"{path.stem}.earlier-{number}") for number in count(1))
        kept = path.rename(next(name for name in names if not name.exists()))
        print(f"the earlier {path} is now {kept}", file=sys.stderr)
    path.write_bytes(content)
