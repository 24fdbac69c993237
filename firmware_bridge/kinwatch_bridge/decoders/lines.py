"""Lines of text, for a device that its owner programs: `ms,x,y,z` or `x,y,z`, and `battery,87`.

Any other line is passed over, since the link is often the device's console too.
"""

import re

from kinwatch_bridge.decoders.decoder import Decoder, Sample

_LONGEST_LINE = 200
_LINE_END = re.compile(rb"[\r\n]")
_NUMBER = re.compile(rb"[-+]?(\d{1,20}(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?")
_SEPARATOR = re.compile(rb"\s*[,;]\s*|\s+")
_PROMPT = re.compile(rb"^(>|\s|\x1b\[[A-Z])*")  # Espruino's, and its code to clear a line


def parse_line(line: bytes) -> list[bytes]:
    """Splits one line into its fields."""
    if len(line) > _LONGEST_LINE:
        return []
    return _SEPARATOR.split(_PROMPT.sub(b"", line).rstrip(b" \t,;"))


class LineDecoder(Decoder):
    """Decodes lines of text into samples and battery levels."""

    def __init__(self, g_per_unit: float = 1.0) -> None:
        self._g_per_unit = g_per_unit
        self._rest: bytes | None = None  # None until a line has ended: the first may lack its start
        self._columns: int | None = None
        self._candidate: list[float] = []

    def decode(self, data: bytes) -> list[Sample]:
        *lines, rest = _LINE_END.split((self._rest or b"") + data)
        if self._rest is None:
            if not lines:
                return []
            del lines[0]
        self._rest = rest[: _LONGEST_LINE + 1]
        return [self._sample(row) for line in lines for row in self._rows(parse_line(line))]

    def _rows(self, fields: list[bytes]) -> list[list[float]]:
        if len(fields) == 2 and fields[0].lower() == b"battery" and _NUMBER.fullmatch(fields[1]):
            if 0 <= float(fields[1]) <= 100:
                self.battery_percent = float(fields[1])
            return []
        if len(fields) not in (3, 4) or not all(map(_NUMBER.fullmatch, fields)):
            return []
        row = [float(field) for field in fields]
        if self._columns is not None:  # or a line that has lost a number would pass its time off as an axis
            return [row] if len(row) == self._columns else []
        previous, self._candidate = self._candidate, row
        if len(previous) != len(row):
            return []
        self._columns = len(row)
        return [previous, row]

    def _sample(self, row: list[float]) -> Sample:
        self.frames += 1
        x, y, z = (value * self._g_per_unit for value in row[-3:])
        return Sample((x, y, z), row[0] / 1000 if len(row) == 4 else None)
