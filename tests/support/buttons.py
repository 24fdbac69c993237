"""A home of SOS buttons, the quickest way to a real alarm. A quick second press needs another button."""

from support.mosquitto import wait_until

PRESS = {"action": "emergency"}
PENDANT = '[[residents.wearables]]\nname = "pendant"\ntopic = "wearables/ann"\n'


def button_home(resident="ann", buttons=4, keys=""):
    sensors = (
        f'[[residents.sensors]]\nname = "button{number}"\nkind = "sos"\nroom = "hall"\n'
        f'topic = "{button_topic(number, resident)}"\n'
        for number in range(buttons)
    )
    return f'\n[[residents]]\nid = "{resident}"\nname = "{resident.title()}"\n{keys}\n' + "".join(sensors)


def button_topic(number, resident="ann"):
    return f"zigbee2mqtt/{resident}_button{number}"


def press(listener, number=0, resident="ann"):
    """Returns the alarm that it raises."""
    since = len(listener.heard)
    listener.publish(button_topic(number, resident), PRESS)
    return listener.wait_for_alarm(since=since, resident=resident, sensor=f"button{number}", state="raised")


def press_again(daemon, listener, number=0):
    """Late enough not to be taken for a copy of the press before."""
    daemon.skip(2.1)
    return press(listener, number)


def send_command(listener, action, alarm, *, retain=False, **fields):
    command = {"action": action, "id": alarm["id"], **fields}
    listener.publish(f"kinwatch/{alarm['resident']}/command", command, retain=retain)


def wait_for_state(listener, accept=lambda state: True, *, since=0, resident="ann"):
    topic = f"kinwatch/{resident}/state"
    return listener.wait_for(topic, lambda heard: heard.payload and accept(heard.json), since=since).json


def wait_for_samples(listener, wearable_topic, sensor_topic, dropped_messages, resident="ann"):
    """Samples have their own connection, so only a bad message behind them shows that they have been read."""

    def is_counted():
        listener.publish(sensor_topic, {"battery": 90})  # the count is shown with the next news
        states = listener.on(f"kinwatch/{resident}/state", since)
        return states and states[-1].json["dropped_messages"] == dropped_messages

    since = len(listener.heard)
    listener.publish(wearable_topic, "not samples")
    wait_until(is_counted, "the daemon to read the samples")
