"""Prints how many cases passed, failed and were skipped in a report of meson or pytest."""

import json
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Iterator
from xml.etree import ElementTree


def read_meson_log(path: Path) -> Iterator[str]:
    """meson reports whole programs. Their cases are the TAP lines that GTest prints."""
    for line in path.read_bytes().splitlines():
        program = json.loads(line)
        cases = [
            "failed" if negation else "skipped" if "# SKIP" in rest else "passed"
            for negation, rest in re.findall(r"^(not )?ok\b(.*)", program["stdout"], re.MULTILINE)
        ]
        outcome = {"OK": "passed", "SKIP": "skipped"}.get(program["result"], "failed")
        yield from cases
        # A program may print no cases, or die without saying which one failed.
        if not cases or (outcome == "failed" and "failed" not in cases):
            yield outcome


def read_junit(path: Path) -> Iterator[str]:
    for case in ElementTree.parse(path).iter("testcase"):
        tags = {child.tag for child in case}
        yield "failed" if tags & {"failure", "error"} else (
            "skipped" if "skipped" in tags else "passed"
        )


def main() -> None:
    path = Path(sys.argv[1])
    counts = Counter(read_junit(path) if path.suffix == ".xml" else read_meson_log(path))
    print(counts["passed"], counts["failed"], counts["skipped"])


if __name__ == "__main__":
    main()
