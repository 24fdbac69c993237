"""`normal list`, `normal mark` and `normal undo`."""

from pathlib import Path
from typing import Any

from kinwatch.errors import InputError
from kinwatch.inputs.readings import MarkCommand
from kinwatch.outputs.wording import one_line
from kinwatch.phrases import counted
from kinwatch.service.control import Request
from kinwatch.service.verbs.commanding import signature
from kinwatch.service.verbs.looking import to_the_minute
from kinwatch.service.verbs.site import Installation, print_json


def show_types(config_path: Path, resident: str | None, *, as_json: bool) -> None:
    types = _types(Installation(config_path), resident)
    if as_json:
        print_json(types)
    else:
        print("\n".join(map(_lines, types)) or "No abnormal activity has been seen.")


def mark(config_path: Path, name: str, resident: str | None, by: str | None, *, is_normal: bool) -> None:
    site = Installation(config_path)
    found = [each for each in _types(site, resident) if name in (str(each["type"]), *each["alarms"])]
    if not found:
        raise InputError(
            f"{name!r} is no type of abnormal activity, nor an alarm of one; see `kinwatch normal list`"
        )
    whose = site.choose_resident(found[0]["resident"] if len(found) == 1 else None, "type")
    site.ask(Request("command", mark=MarkCommand(whose, name, is_normal, signature(by))))
    print("\n".join(_lines(each) for each in _types(site, whose) if each["type"] == found[0]["type"]))


def _types(site: Installation, resident: str | None) -> list[dict[str, Any]]:
    site.check_resident(resident)
    return [each for each in site.ask(Request("types")) if resident in (None, each["resident"])]


def _lines(oddity: dict[str, Any]) -> str:
    by = f" by {one_line(oddity['by'])}" if oddity["by"] else ""
    standing = f"marked as normal{by}" if oddity["normal"] else "gives a notice"
    seen = f"reported {counted(oddity['count'], 'time')}, last at {to_the_minute(oddity['last'])}"
    return f"{oddity['resident']}, type {oddity['type']}: {one_line(oddity['what'])}\n    {standing}; {seen}"
