"""A limit on dotted keys, for which `tomllib` needs time and memory by the square of their parts."""

import re

MAX_KEY_PARTS = 16  # the deepest real one has five

_PART = r"""(?:[A-Za-z0-9_-]+|"[^"\n]*"|'[^'\n]*')"""
_NEXT_PART = rf"(?:[ \t]*\.[ \t]*{_PART})"
# Comments and strings are matched whole, so that the dots in them do not count.
_TOKEN = re.compile(
    r"#[^\n]*"
    r'|""".*?(?:"{3,5}|\Z)'
    r"|'''.*?(?:'{3,5}|\Z)"
    rf"|{_PART}{_NEXT_PART}{{0,{MAX_KEY_PARTS - 1}}}(?P<excess>{_NEXT_PART})?",
    re.DOTALL,
)


def check_key_depth(text: str) -> None:
    """Takes time in proportion to the text, which need not be valid TOML."""
    unescaped = text.replace("\\\\", "__").replace('\\"', "__")
    for token in _TOKEN.finditer(unescaped):
        if token["excess"]:
            line = text.count("\n", 0, token.start()) + 1
            raise ValueError(
                f"line {line} has over {MAX_KEY_PARTS} words joined by dots, which no key has; "
                "remove it, or put it in quotes if it is a value"
            )
