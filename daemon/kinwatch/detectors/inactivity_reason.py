"""The inactivity alarm's reason, in words for a carer."""

from kinwatch.clock import HOUR_S
from kinwatch.detectors.context import Context
from kinwatch.inference.inactivity import Limit
from kinwatch.phrases import counted, duration

STILL = "and none since the last alarm was ended"

_MOST_NAMES = 3


def unheard_devices(context: Context) -> list[str]:
    sensors = [name for name, heard in context.sensors_heard.items() if not heard]
    return sensors + [name for name, each in context.wearables.items() if each.silent or not each.usable]


def against_limit(silent_s: float, learned: Limit | None) -> str:
    if learned and (usual_s := learned.usual_h * HOUR_S) < silent_s:
        return f"when at that time of day there is usually some within {duration(usual_s)}"
    return "which is as long as kinwatch is set to wait"


def reason(context: Context, silent_s: float, ground: str, *, by_door: bool, restarted: bool) -> str:
    text = f"There has been no sign of activity for {duration(silent_s)}"
    if by_door:
        text += ", since a door to the outside was used"
    elif context.whereabouts.occupied_beds:
        text += ", with the bed occupied"
    text += f", {ground}"
    doubts = _doubts(context) + ["kinwatch was restarted in that time"] * restarted
    return text + (f"; {' and '.join(doubts)}, so activity may have been missed." if doubts else ".")


def _doubts(context: Context) -> list[str]:
    unheard = unheard_devices(context)
    unworn = [name for name, each in context.wearables.items() if not each.worn and name not in unheard]
    doubts = [f"{_listed(unworn)} may not be worn"] if unworn else []
    if unheard:
        extent = "blind" if context.wholly_blind else "partly blind"
        doubts.append(f"kinwatch is {extent} (it cannot hear {_listed(unheard)})")
    return doubts


def _listed(names: list[str]) -> str:
    if len(names) > _MOST_NAMES:
        names = [*names[: _MOST_NAMES - 1], counted(len(names) - _MOST_NAMES + 1, "other device")]
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
