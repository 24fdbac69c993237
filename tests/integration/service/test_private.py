"""A private resident's alarms are published, and nothing of what they do."""

import json

import msgspec

from kinwatch_training.simulator.body import Body
from support.buttons import PENDANT, button_home, press, wait_for_state
from support.motion import payloads, recorded
from support.phone import Phone

OLD_ENTITY = "homeassistant/sensor/kinwatch/ann-activity/config"
PIR = '[[residents.sensors]]\nname = "pir"\nkind = "motion"\nroom = "larder"\ntopic = "zigbee2mqtt/ann"\n'


def test_the_same_day_shows_for_one_resident_and_not_for_the_private_one(make_daemon, mosquitto):
    def told_of(resident):
        topics = (f"kinwatch/{resident}/", f"/kinwatch/{resident}-")
        return [each for each in everything.heard[since:] if any(topic in each.topic for topic in topics)]

    everything = mosquitto.listen("#")
    everything.publish(OLD_ENTITY, "{}", retain=True)
    everything.wait_for(OLD_ENTITY)
    since = len(everything.heard)
    homes = button_home(keys="private = true") + PENDANT + PIR
    homes += button_home("bob") + (PENDANT + PIR).replace("ann", "bob")
    with Phone() as phone:
        daemon = make_daemon(homes + phone.table()).start()
        everything.wait_for(OLD_ENTITY, lambda heard: not heard.payload)
        wait_for_state(everything)
        for resident in ("ann", "bob"):
            everything.publish(f"zigbee2mqtt/{resident}", {"occupancy": True})
        for payload in payloads(recorded(Body().walk(20))):
            everything.publish("wearables/ann", payload)
            everything.publish("wearables/bob", payload)
        wait_for_state(everything, lambda state: state["activity"] == "walking", resident="bob")
        # Not even by when it is sent.
        assert len(everything.on("kinwatch/ann/state")) == 1
        assert press(everything)["location"] == "hall"
        press(everything, resident="bob")
        assert "Last activity" in phone.wait_for("Bob has called").body
        assert "Last activity" not in phone.wait_for("Ann has called").body

    status = json.loads(daemon.command("status", "--json").stdout)["residents"]
    for word in ("walking", "larder", '"last_activity":"', "limit_h", "Activity"):
        for resident, is_shown in (("ann", False), ("bob", True)):
            said = b" ".join(each.payload for each in told_of(resident)) + msgspec.json.encode(
                status[resident]
            )
            assert (word.encode() in said) == is_shown, (resident, word)
