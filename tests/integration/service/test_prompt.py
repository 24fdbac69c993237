"""The resident is asked first, and no carer hears of it."""

from kinwatch_training.simulator.body import Body
from support.buttons import PENDANT, button_home, press, wait_for_state
from support.in_process_home import PIRS
from support.motion import payloads, recorded
from support.phone import Phone

PROMPT = "kinwatch/ann/prompt"
OK = '[[residents.sensors]]\nname = "fine"\nkind = "ok"\ntopic = "zigbee2mqtt/fine"\n'


def fall(listener, lying_s):
    body = Body()
    for payload in payloads(recorded(body.walk(10), body.fall(), body.rest("on the floor", lying_s))):
        listener.publish("wearables/ann", payload)


def test_a_suspected_fall_prompts_and_the_ok_button_ends_it(make_daemon, listener):
    with Phone() as phone:
        make_daemon(button_home() + PENDANT + OK + phone.table()).start()
        fall(listener, lying_s=6)
        prompt = listener.wait_for(PROMPT).json
        suspected = listener.wait_for_alarm(kind="fall", state="suspected")
        assert (prompt["active"], prompt["kind"], prompt["id"]) == (True, "fall", suspected["id"])
        wait_for_state(listener, lambda state: state["prompt"] == prompt["text"])
        listener.publish("zigbee2mqtt/fine", {"action": "single"})
        listener.wait_for_alarm(id=suspected["id"], state="cancelled")
        listener.wait_for(PROMPT, lambda heard: heard.json == {"active": False})
        later = press(listener)
        phone.wait_for("called for help")
        assert [each.alarm_id for each in phone.received] == [later["id"]]


def test_a_suspected_fall_outlives_a_kill_and_is_raised(make_daemon, listener):
    with Phone() as phone:
        daemon = make_daemon(button_home() + PENDANT + "fall_prompt_s = 8\n" + phone.table()).start()
        fall(listener, lying_s=3)
        suspected = listener.wait_for_alarm(kind="fall", state="suspected")
        daemon.kill()
        assert phone.received == []
        daemon.start()
        assert phone.wait_for("may have fallen").alarm_id == suspected["id"]


def test_the_last_moments_before_an_inactivity_alarm_prompt(make_daemon, listener):
    make_daemon(button_home() + PIRS + f"[residents.inactivity]\nfixed_limit_h = {5 / 3600}\n").start()
    listener.wait_for_alarm(kind="inactivity", state="raised")
    listener.wait_for(PROMPT, lambda heard: not heard.json["active"])
    asked, _ = listener.on(PROMPT)
    assert (asked.json["active"], asked.json["kind"]) == (True, "inactivity")
    assert asked.monotonic_s < listener.on("kinwatch/ann/alarm")[0].monotonic_s
