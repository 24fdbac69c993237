"""How the time to load a config grows with its residents, and how soon one with too many is refused."""

import sys
import time
from pathlib import Path

from figures import exit_status, figure

from kinwatch.config.building import MAX_RESIDENTS
from kinwatch.config.file import parse_config
from kinwatch.errors import InputError

EXAMPLE = Path(__file__).parents[1] / "configs/care-home.toml"
ROOM = '[[residents]]\nid = "r{0}"\nward = "East"\ntemplate = "room"\nvalues = {{ room = "r{0}" }}\n'


def site_of(rooms):
    return EXAMPLE.read_text() + "".join(map(ROOM.format, range(rooms)))


def load_s(text, times=1):
    start_s = time.process_time()
    for _ in range(times):
        parse_config(text, EXAMPLE)
    return (time.process_time() - start_s) / times


def refuse_s(text):
    start_s = time.process_time()
    try:
        parse_config(text, EXAMPLE)
    except InputError:
        return time.process_time() - start_s
    raise AssertionError("it was not refused")


def main():
    few, many = site_of(500), site_of(5000)
    # In turn and for equally long, so that a busy machine slows both alike.
    few_s, many_s = map(min, zip(*[(load_s(few, 10), load_s(many)) for _ in range(5)], strict=True))
    figure("CPU to load 5,000 residents with four devices each", many_s, "s")
    figure("  against 500", many_s / few_s, "times", at_most=11)
    too_many = 10 * MAX_RESIDENTS
    figure(f"CPU to refuse {too_many:,} residents", refuse_s(site_of(too_many)), "s", at_most=1)
    return exit_status()


if __name__ == "__main__":
    sys.exit(main())
