"""Finds the pictures that a label file names, when they are not where it says. `trepang eval` has the same rules."""

import logging
import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff"}
PICTURE_FOLDERS = {"images", "image", "imgs", "img", "pictures", "photos", "jpegimages"}
LABEL_FOLDER_PREFIXES = ("ann", "label", "json")
SPLITS = ("train", "val", "test")
# The search goes this many levels down, and gives up after this many files.
DEEPEST = 5
MOST_FILES = 2_000_000


def under(folder: Path, name: str) -> Path:
    """`name` may have been written on Windows."""
    return folder / name.strip().replace("\\", "/")


def locate(names: list[str], bases: list[Path], label_file: Path) -> list[Path]:
    """The path of each of `names`, which `label_file` gives as relative to one of `bases`.

    Only if none is there are they looked for around the file: one that is merely missing must not be replaced by
    another of its name.
    """
    for base in bases:
        stated = [under(base, name) for name in names]
        if not names or any(path.is_file() for path in stated):
            return stated
    search = Search(label_file.resolve())
    found = {name: path for name in names if (path := search.best(name))}
    if not found:
        raise ValueError(
            f"none of its {len(names)} pictures, such as {names[0]:.200}, was found in {search.root}. "
            "Put the pictures in a folder called `images` beside the label file"
        )
    claims: dict[Path, str] = {}
    for name, path in found.items():
        if claims.setdefault(path, name) != name:
            raise ValueError(f"{claims[path]} and {name} would both be {path}; keep the pictures' own folders")
    name, path = next(iter(found.items()))
    logging.getLogger(__name__).warning(
        f"the pictures are not where {label_file} says, so {name} is taken to be {path}"
    )
    return [found.get(name) or under(label_file.parent, name) for name in names]


def split_in(name: str) -> str | None:
    """The split that a name such as `instances_val2017` or `valid` stands for."""
    words = re.findall("[a-z]+", name.lower())
    return next((split for word in words for split in SPLITS if word.startswith(split)), None)


@dataclass
class Candidate:
    path: Path
    # From the picture's own up to where the search began, in lower case.
    folders: list[str]


class Search:
    """The pictures around a label file."""

    def __init__(self, label_file: Path) -> None:
        home = label_file.parent
        # Beside a folder of labels anything may hold the pictures. Beside another folder lie unrelated sets.
        for_labels = [folder for folder in (home, home.parent) if folder.name.lower().startswith(LABEL_FOLDER_PREFIXES)]
        self.root = for_labels[0].parent if for_labels else home
        self.stem = label_file.stem.lower()
        self.split = split_in(self.stem) or split_in(home.name)
        self.by_file_name: dict[str, list[Candidate]] = defaultdict(list)
        self.add(self.root)
        if not self.by_file_name:
            for sibling in sorted(self.root.parent.glob("*")):
                if sibling.name.lower() in PICTURE_FOLDERS:
                    self.add(sibling)

    def add(self, top: Path) -> None:
        count = 0
        for folder, subfolders, files in os.walk(top, followlinks=True):
            folders = [part.lower() for part in reversed(Path(folder).relative_to(top).parts)]
            subfolders[:] = sorted(name for name in subfolders if name[0] != "." and len(folders) + 1 < DEEPEST)
            count += len(subfolders) + len(files)
            if count > MOST_FILES:
                raise ValueError(
                    f"its pictures are not where it says, and {top} has too many files to search; "
                    "give the set its own folder"
                )
            for path in (Path(folder, name) for name in files if name[0] != "."):
                if path.suffix.lower() in IMAGE_SUFFIXES:
                    self.by_file_name[path.name.lower()].append(Candidate(path, folders))

    def best(self, name: str) -> Path | None:
        """The picture whose path ends most like `name`, and then the one in the folder that suits the label file."""
        # Label Studio names a local file as `/data/local-files/?d=folder/picture.jpg`.
        file_name, *folders = reversed(re.split(r"[/\\]", name.strip().lower().replace("?d=", "")))
        ranked = defaultdict(list)
        for candidate in self.by_file_name.get(file_name, []):
            if rank := self.rank(candidate, folders):
                ranked[rank].append(candidate.path)
        if not ranked:
            return None
        best, *rivals = ranked[max(ranked)]
        if rivals:
            raise ValueError(
                f"{name:.200} could be {best} or {rivals[0]}; put the label file in the folder of its pictures"
            )
        return best

    def rank(self, candidate: Candidate, folders: list[str]) -> tuple[int, ...] | None:
        """`None` for a picture of another split."""
        shared = 0
        for one, other in zip(candidate.folders, folders, strict=False):
            if one != other:
                break
            shared += 1
        others = candidate.folders[shared:]
        split = next(filter(None, map(split_in, others)), None)
        if self.split and split and split != self.split:
            return None
        is_named = any(folder in self.stem for folder in others)
        is_of_split = split is not None and split == self.split
        return shared, is_named, is_of_split, not PICTURE_FOLDERS.isdisjoint(others)
