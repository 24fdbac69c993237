"""kinwatch's own topics. The config allows only ids that are safe in them."""


def alarm_topic(resident: str) -> str:
    return f"kinwatch/{resident}/alarm"


def state_topic(resident: str) -> str:
    return f"kinwatch/{resident}/state"


def unsaved_topic(resident: str) -> str:
    return f"kinwatch/{resident}/unsaved"


def command_topic(resident: str) -> str:
    return f"kinwatch/{resident}/command"


def bridge_status_topic(wearable_topic: str) -> str:
    return f"{wearable_topic}/status"


def status_topic(gateway: str) -> str:
    return f"kinwatch/gateway/{gateway}/status"


def pulse_topic(gateway: str) -> str:
    """Where this gateway tells the others that it is watching."""
    return f"kinwatch/gateway/{gateway}/pulse"


def prompt_topic(resident: str) -> str:
    return f"kinwatch/{resident}/prompt"


def hub_topic(resident: str) -> str:
    """What the entities in Home Assistant or openHAB show."""
    return f"kinwatch/{resident}/hub"


def hub_command_topic(resident: str) -> str:
    return f"kinwatch/{resident}/hub/command"


def hub_watching_topic(resident: str) -> str:
    return f"kinwatch/{resident}/hub/watching"


def hub_call_topic(resident: str) -> str:
    return f"kinwatch/{resident}/hub/call"


def trial_topic(gateway: str) -> str:
    """Where `kinwatch test-alarm` publishes, so that nothing takes it for a real alarm."""
    return f"kinwatch/gateway/{gateway}/test"


def resident_filter(resident: str) -> str:
    return f"kinwatch/{resident}/#"
