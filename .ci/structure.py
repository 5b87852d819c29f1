"""Checks that no folder has too many source files, and that no tag is defined in two headers."""

import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

MOST_FILES = 20
TAG = re.compile(r"\b(?:struct|union|enum)\s+(\w+)\s*\{")
COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)


def crowded_folders(sources: list[Path]) -> list[str]:
    counts = Counter(path.parent for path in sources)
    return [f"{folder}: has {count} source files; split it to {MOST_FILES} or fewer"
            for folder, count in counts.items() if count > MOST_FILES]


def repeated_tags(headers: list[Path]) -> list[str]:
    homes: defaultdict[str, list[str]] = defaultdict(list)
    for path in headers:
        for tag in TAG.findall(COMMENT.sub("", path.read_text(encoding="utf-8"))):
            homes[tag].append(str(path))
    return [f"{' and '.join(paths)}: each defines the tag {tag}; rename one"
            for tag, paths in homes.items() if len(paths) > 1]


def main() -> int:
    sources = sorted(path for root in ("engine", "sim") for path in Path(root).rglob("*.[ch]"))
    faults = crowded_folders(sources)
    faults += repeated_tags([path for path in sources if path.suffix == ".h"])
    print("\n".join(faults) or "structure: ok")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
