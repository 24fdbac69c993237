"""What hubs retain on the broker about their devices, in the shapes that they send."""

from support.hubs import as_bytes


def binary(name, value_on=True):
    return {"type": "binary", "name": name, "property": name, "value_on": value_on, "value_off": not value_on}


def numeric(name, unit):
    return {"type": "numeric", "name": name, "property": name, "unit": unit, "access": 1}


def enum(name, *values):
    return {"type": "enum", "name": name, "property": name, "values": list(values), "access": 1}


BATTERY = numeric("battery", "%")
MOTION = "Motion sensor", binary("occupancy"), BATTERY
RADAR = "Presence sensor", binary("presence"), binary("occupancy")
CONTACT = "Door and window sensor", binary("contact", False), BATTERY
PLUG = "Smart plug", {"type": "switch", "features": [binary("state")]}, numeric("power", "W")
SOS = "SOS button", enum("action", "emergency"), BATTERY
SWITCH = "Wireless mini switch", enum("action", "single", "double", "hold"), BATTERY
FOB = "Security remote", enum("action", "disarm", "arm_all_zones", "panic"), BATTERY
FALL = "Fall sensor", enum("fall_status", "normal", "fall_warning", "fall_alarm", "unknown")
CUBE = "Cube", enum("action", "shake", "fall", "tap"), BATTERY
SHAKING = "Vibration sensor", binary("vibration"), BATTERY
TAG = "Arrival sensor", binary("presence"), BATTERY
THERMOMETER = "Temperature sensor", numeric("temperature", "°C"), BATTERY


def zigbee_device(name, model, **more):
    description, *exposes = model
    definition = {"model": "X1", "vendor": "Acme", "description": description, "exposes": exposes}
    usual = {"ieee_address": "0x00124b00aabbccdd", "type": "EndDevice", "supported": True, "disabled": False}
    return usual | {"friendly_name": name, "definition": definition} | more


def zigbee_list(models, *more):
    """`models` by friendly name."""
    coordinator = {"friendly_name": "Coordinator", "type": "Coordinator", "definition": None}
    devices = [coordinator, *(zigbee_device(*each) for each in models.items()), *more]
    return [("zigbee2mqtt/bridge/devices", devices), ("zigbee2mqtt/bridge/state", {"state": "online"})]


def esphome_entity(node, name, device_class, **more):
    config = {
        "name": name,
        "dev_cla": device_class,
        "stat_t": f"{node}/binary_sensor/{device_class}/state",
        "avty_t": f"{node}/status",
        "uniq_id": f"ESPbinary_sensor{device_class}",
        "dev": {"ids": "a0b1c2d3e4f5", "name": node, "sw": "esphome v2024.10.0", "mf": "espressif"},
    }
    return f"homeassistant/binary_sensor/{node}/{device_class}/config", config | more


def zwave_entity(node, platform, value, **more):
    """`value` is its topic after the node's."""
    key = value.rpartition("/")[2].lower()
    config = {"name": f"{node}_{key}", "state_topic": f"zwave/{node}/{value}", "device": {"name": node}}
    config["value_template"] = "{{ value_json.value }}"
    return f"homeassistant/{platform}/{node}/{key}/config", config | more


def retain(listener, messages):
    for topic, payload in messages:
        listener.publish(topic, as_bytes(payload), retain=True)
