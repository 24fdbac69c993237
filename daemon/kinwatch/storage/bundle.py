"""The bundle: one zip file with a manifest, ONNX graphs, arrays and test vectors. No pickle.

manifest.json           format version, position, windows, each part's settings, every file's SHA-256
<part>/<name>.onnx      a part's graphs
<part>/<name>.npy       and its arrays
vectors/<part>.npy      what the part scored for vectors/probe.npy when the bundle was made
"""

import hashlib
import io
import zipfile
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from kinwatch import __version__
from kinwatch.detectors.catalogue import HOME_MODELS, WINDOW_MODELS
from kinwatch.domain.arrays import Floats
from kinwatch.domain.positions import Position
from kinwatch.models.part import HomeModels, Models, Part
from kinwatch.motion.windows import HOP, LENGTH, RATE_HZ, cut_windows

_TOLERANCE = 1e-3
# Another processor rounds features differently, and a tree that is on the edge then takes its other branch.
_MIN_SHARE_AGREEING = 0.9


def probe_motion() -> Floats:
    """Standing, then steps with an impact every four seconds, then lying: (n, 3) in g."""
    time_s = np.arange(30 * RATE_HZ) / RATE_HZ
    accel_g = np.random.default_rng(0).normal(0, 0.01, (len(time_s), 3))
    accel_g += np.where(time_s[:, None] < 24, [0.1, -0.98, 0.15], [0.95, 0.1, 0.3])
    stepping = (time_s > 5) & (time_s < 24)
    accel_g += np.outer(stepping * np.sin(2 * np.pi * 1.8 * time_s), [0.12, 0.3, 0.08])
    for impact_s in (16, 20, 24):
        accel_g += np.outer(np.exp(-(((time_s - impact_s) / 0.05) ** 2)), [2.5, -2.0, 1.5])
    return (np.round(accel_g * 1024) / 1024).astype(np.float32)


def agree(scores: Floats, expected: Floats) -> bool:
    if scores.shape != expected.shape:
        return False
    close = np.isclose(scores, expected, rtol=_TOLERANCE, atol=_TOLERANCE, equal_nan=True)
    return bool(close.all(axis=1).mean() >= _MIN_SHARE_AGREEING)


FORMAT_VERSION = 1
MAX_BYTES = 200_000_000  # packed or unpacked; a large bundle has 5 MB
_MANIFEST = "manifest.json"
_PROBE = "vectors/probe.npy"
_WINDOWS = {"rate_hz": RATE_HZ, "length": LENGTH, "hop": HOP}
_REMEDY = "copy it again, or make a new one with `kinwatch train`"


class BundleError(Exception):
    """Says what is wrong with a bundle and how to correct it. The caller knows the file's name."""


@dataclass(frozen=True)
class Bundle:
    """The trained parts for one position, and the models that are built from them."""

    position: Position | None
    parts: dict[str, Part] = field(default_factory=dict)

    @cached_property
    def models(self) -> Models:
        return {name: load(self.parts[name]) for name, load in WINDOW_MODELS.items() if name in self.parts}

    @cached_property
    def home_models(self) -> HomeModels:
        return {name: load(self.parts[name]) for name, load in HOME_MODELS.items() if name in self.parts}

    def score_probes(self, probe_g: Floats) -> dict[str, Floats]:
        scores = {name: model.score(cut_windows(probe_g)) for name, model in self.models.items()}
        return scores | {name: model.score_probe() for name, model in self.home_models.items()}


class _Version(msgspec.Struct):
    format_version: int


class _Manifest(_Version):
    made_by: str
    position: Position | None
    windows: dict[str, int]
    parts: dict[str, dict[str, Any]]
    sha256: dict[str, str]


def pack_bundle(bundle: Bundle) -> bytes:
    """The same bundle always gives the same bytes."""
    probe_g = probe_motion()
    files = {_PROBE: _array_bytes(probe_g)}
    for name, part in bundle.parts.items():
        files |= {f"{name}/{key}.onnx": graph for key, graph in part.graphs.items()}
        files |= {f"{name}/{key}.npy": _array_bytes(array) for key, array in part.arrays.items()}
    for name, scores in bundle.score_probes(probe_g).items():
        files[f"vectors/{name}.npy"] = _array_bytes(scores)
    settings = {name: part.settings for name, part in bundle.parts.items()}
    checksums = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    manifest = _Manifest(FORMAT_VERSION, __version__, bundle.position, _WINDOWS, settings, checksums)
    files[_MANIFEST] = msgspec.json.format(msgspec.json.encode(manifest, enc_hook=np.generic.item))
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name in sorted(files):
            archive.writestr(zipfile.ZipInfo(name), files[name], zipfile.ZIP_DEFLATED, 9)
    return packed.getvalue()


def unpack_bundle(packed: bytes) -> Bundle:
    """A bundle whose files match their checksums, and whose models score here as they did when made."""
    manifest, files = _read(packed)
    try:
        parts = {name: _part(name, settings, files) for name, settings in manifest.parts.items()}
        bundle = Bundle(manifest.position, parts)
        vectors = bundle.score_probes(_array(files[_PROBE]))
        wrong = [name for name in vectors if not agree(vectors[name], _array(files[f"vectors/{name}.npy"]))]
    except Exception as error:  # ONNX Runtime's errors have no base class of their own
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        raise BundleError(f"its models do not load ({cause}); {_REMEDY}") from error
    if wrong or manifest.windows != _WINDOWS:
        raise BundleError(f"its test vectors fail ({', '.join(wrong) or 'other windows'}); {_REMEDY}")
    return bundle


def _read(packed: bytes) -> tuple[_Manifest, dict[str, bytes]]:
    try:
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise BundleError(
                    f"it unpacks to over {MAX_BYTES // 10**6} MB, so it is no bundle; {_REMEDY}"
                )
            text = archive.read(_MANIFEST)
            version = msgspec.json.decode(text, type=_Version).format_version
            if version > FORMAT_VERSION:
                raise BundleError(
                    f"it has format version {version}, newer than this kinwatch reads ({FORMAT_VERSION}); "
                    "upgrade kinwatch"
                )
            manifest = msgspec.json.decode(text, type=_Manifest)
            files = {name: archive.read(name) for name in manifest.sha256}
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError) as error:
        raise BundleError(f"it is damaged or is not a kinwatch bundle ({error}); {_REMEDY}") from error
    for name, checksum in manifest.sha256.items():
        if hashlib.sha256(files[name]).hexdigest() != checksum:
            raise BundleError(f"it is damaged ({name!r} fails its checksum); {_REMEDY}")
    return manifest, files


def _part(name: str, settings: dict[str, Any], files: dict[str, bytes]) -> Part:
    own = {path.removeprefix(f"{name}/"): data for path, data in files.items() if path.startswith(f"{name}/")}
    graphs = {path.removesuffix(".onnx"): data for path, data in own.items() if path.endswith(".onnx")}
    arrays = {path.removesuffix(".npy"): _array(data) for path, data in own.items() if path.endswith(".npy")}
    return Part(settings, graphs, arrays)


def _array_bytes(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _array(data: bytes) -> NDArray[Any]:
    array: NDArray[Any] = np.load(io.BytesIO(data), allow_pickle=False)
    return array
