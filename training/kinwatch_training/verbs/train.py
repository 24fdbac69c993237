"""`kinwatch train`."""

from pathlib import Path

from kinwatch.errors import InputError
from kinwatch.inference.bundle import Bundle, pack_bundle, unpack_bundle
from kinwatch.positions import Position
from kinwatch.service.config_file import load_config
from kinwatch.service.model_files import DEFAULT_POSITION
from kinwatch_training.train import Trained, train_wearable
from kinwatch_training.verbs.loading import choose_resident, load_files
from kinwatch_training.verbs.terminal import check_writable, progress_bar, write_whole

_TITLES = {
    "activity": "Activity",
    "abnormal": "Abnormal motion",
    "wearer": "Change of wearer",
    "inactivity": "Inactivity",
    "routine": "Abnormal routine",
}


def train_files(
    files: list[Path],
    out: Path,
    position: Position | None,
    config_path: Path | None,
    who: str | None,
    seed: int,
) -> None:
    check_writable(out, files)
    config = load_config(config_path) if config_path else None
    resident = choose_resident(config, who)
    if resident and resident.wearables:
        position = position or resident.wearables[0].position
    with progress_bar() as progress:
        loaded = load_files(files, config, progress)
        trained = train_wearable(loaded.wearables, position or DEFAULT_POSITION, seed=seed, progress=progress)
    if not trained.parts:
        named = f"{files[0]}" + (f" and {len(files) - 1} more" if len(files) > 1 else "")
        raise InputError(
            f"{named}: too little data to fit anything: {'; '.join(reversed(trained.lacking.values()))}"
        )
    packed = pack_bundle(Bundle(position, trained.parts))
    unpack_bundle(packed)  # better to fail here than on the Pi
    write_whole(out, packed)
    print(_summary(trained))
    print(f"Wrote {out} ({len(packed) / 1000:,.0f} kB).")


def _summary(trained: Trained) -> str:
    lines = []
    for name, title in _TITLES.items():
        if name in trained.parts:
            lines += [title, *(f"  {line}" for line in trained.summaries[name])]
        elif name in trained.lacking:
            lines += [title, f"  Not fitted: {trained.lacking[name]}."]
    return "\n".join(lines)
