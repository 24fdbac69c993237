"""Quantities in English, for the command line and the log, which are not translated."""

from kinwatch.text.language import ENGLISH

duration = ENGLISH.duration


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
