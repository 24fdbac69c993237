"""What people send to `kinwatch/<resident>/command`."""

from typing import Annotated, Literal

import msgspec

from kinwatch.errors import PayloadError
from kinwatch.inputs.readings import AlarmCommand

_Line = Annotated[str, msgspec.Meta(max_length=200)]


class _Payload(msgspec.Struct):
    action: Literal["acknowledge", "cancel", "resolve"]
    id: _Line
    by: _Line | None = None


def parse_command(payload: bytes, resident: str) -> AlarmCommand:
    try:
        command = msgspec.json.decode(payload, type=_Payload)
    except (ValueError, RecursionError) as error:
        raise PayloadError(f"it is not a command ({error})") from error
    return AlarmCommand(resident, command.action, command.id, command.by)
