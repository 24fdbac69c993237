"""The bundles that `kinwatch model install` has put in the state folder. The newest is in force."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from kinwatch.config import Config, Resident
from kinwatch.service.storage.state_dir import MODELS, make_private_folder, open_private

KEPT = 5


class InstalledBundles:
    """One resident's. Each change is one rename or one removal, so a power cut leaves the old or the new."""

    def __init__(self, state_dir: Path, resident: str) -> None:
        self.folder = state_dir / MODELS / resident

    def bundles(self) -> list[Path]:
        """Oldest first."""
        numbered = (path for path in self.folder.glob("*.kinwatch") if path.stem.isdecimal())
        return sorted(numbered, key=lambda path: int(path.stem))

    def put(self, packed: bytes) -> Path:
        make_private_folder(self.folder)
        unfinished = self.folder / f"{os.getpid()}.unfinished"
        try:
            with os.fdopen(open_private(unfinished, os.O_WRONLY | os.O_TRUNC), "wb") as file:
                file.write(packed)
                file.flush()
                os.fsync(file.fileno())
            number = max((int(path.stem) for path in self.bundles()), default=0) + 1
            return unfinished.rename(self.folder / f"{number}.kinwatch")
        finally:
            unfinished.unlink(missing_ok=True)

    @contextmanager
    def without(self, bundles: Sequence[Path]) -> Iterator[None]:
        """Takes them off for good, unless the block raises."""
        aside = {path: path.rename(path.with_suffix(".withdrawn")) for path in bundles}
        try:
            yield
        except BaseException:
            for path, withdrawn in aside.items():
                withdrawn.rename(path)
            raise
        self.tidy()

    def tidy(self) -> None:
        for path in (*self.bundles()[:-KEPT], *self.folder.glob("*.withdrawn")):
            path.unlink()


def as_installed(config: Config, resident: Resident) -> Resident:
    """With `model` as the bundle in force: an installed one comes before the config's."""
    try:
        bundles = InstalledBundles(Path(config.state_dir), resident.id).bundles()
    except OSError:  # the store reports a folder that cannot be read
        return resident
    return replace(resident, model=str(bundles[-1])) if bundles else resident
