"""Has a config's writer grow its trees, screens them, and prints what became of the variants asked for.

    python -m benchmarks.writer PRESET_OR_FILE [--out FOLDER] [--set KEY=VALUE]...

Roots are not counted, and neither are the tokens of the prompts and of the library. The folder keeps the
library and the screened variants, to be read.
"""

import argparse
from collections import Counter
from pathlib import Path
from tempfile import mkdtemp
from typing import get_args

from ladder.config import load_config
from ladder.curriculum.generation import generate
from ladder.curriculum.screening import screen
from ladder.data import Status, Variant, load_problems
from ladder.storage.files import read_records, write_records


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("config")
    parser.add_argument("--out", type=Path, help="by default a new temporary folder")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()

    # Without top-ups, the figures are shares of what was asked for.
    config = load_config(options.config, options.set).replace({"variants.top_ups": 0})
    out = options.out or Path(mkdtemp())
    roots, test, written, screened = (
        out / f"{name}.jsonl" for name in ("roots", "test", "variants", "screened")
    )
    domain, data = config.load_domain(), config.data
    write_records(roots, load_problems(data.train, domain, role="train", columns=data.columns))
    write_records(test, load_problems(data.test, domain, columns=data.columns))
    cost = generate(config, roots=roots, test=test, out=written, work=out)
    screen(config, variants=written, test=test, out=screened)

    rows = read_records(screened, Variant)
    statuses = Counter(row.status for row in rows if row.depth)
    figures = {
        "asked for": config.variants.per_root * sum(not row.depth for row in rows),
        "found in the replies": statuses.total(),
        **{f"`{status}`": statuses[status] for status in get_args(Status)},
        "replies cut off": cost.replies_cut_off,
        "tokens": cost.writing_tokens,
        "kept per 1,000 tokens": round(1000 * statuses["kept"] / max(1, cost.writing_tokens), 1),
    }
    for name, figure in figures.items():
        print(f"| {name} | {figure:,} |")
    print(f"The variants are in {screened}.")


if __name__ == "__main__":
    main()
