"""Who waits and who loses, when more comes than can be handled. No test here depends on speed."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinwatch.inputs.router import MAX_PAYLOAD_BYTES, Message
from kinwatch.service.delivery.states import RoundRobin
from kinwatch.service.incoming.fair_queue import FairQueue
from kinwatch.service.incoming.inbox import Inbox, Lane, Letter, Receipt
from kinwatch.service.incoming.rate_limit import MAX_AT_ONCE, MAX_PER_S, RateLimit
from kinwatch.system.mqtt.packets import Publication

PUSHES = st.tuples(st.sampled_from("abcd"), st.integers(1, 60))


def letters(topic, count, size=20):
    return [Letter(Message(topic, b"%*d" % (size, number))) for number in range(count)]


def drain(inbox):
    posts = [inbox.take(0)]
    while inbox:
        posts.append(inbox.take(0))
    return [letter for post in posts for letter in post.urgent + post.ordinary], posts[0].lost


@given(st.lists(PUSHES | st.integers(1, 100), max_size=80))
def test_each_item_is_served_in_its_senders_order_or_reported_as_shed(actions):
    queue, pushed, served, shed = FairQueue(200), [], [], []
    for number, action in enumerate(actions):
        if isinstance(action, int):
            served += queue.take(action, 10, 0.0, first="c")
        else:
            pushed.append((action[0], number, action[1]))
            shed += [each.item for each in queue.push(action[0], pushed[-1], action[1], 0.0)]
        assert queue.size == sum(size for _, _, size in {*pushed} - {*served, *shed}) <= 200
    served += queue.take(1000, 1000, 0.0)
    assert sorted(served + shed) == sorted(pushed)
    assert sorted(served, key=lambda item: item[0]) == sorted(served)


def test_while_there_is_room_the_order_is_that_of_arrival():
    inbox, sent = Inbox(), [*letters("door", 3), *letters("hall", 2), *letters("door", 1, size=5)]
    inbox.put(sent, Lane.HOME)
    assert drain(inbox) == (sent, {})


def test_a_flooding_button_or_command_topic_neither_delays_nor_pushes_out_a_press():
    inbox, (early,), (late,) = Inbox(), letters("ann", 1), letters("bob", 1)
    inbox.put(
        [early, *letters("button", 30_000), *letters("command", 20, MAX_PAYLOAD_BYTES), late], Lane.URGENT
    )
    inbox.put(letters("wearable", 30_000, 1200), Lane.SAMPLES)
    post = inbox.take(0)
    assert post.lost == {"button": True, "command": True, "wearable": True}
    assert early in post.urgent
    assert late in post.urgent + inbox.take(0).urgent  # one command of the longest kind fills a step


def test_a_flood_keeps_its_newest_and_what_is_shed_is_acknowledged():
    inbox, acknowledged = Inbox(), []
    sent = [
        Letter(each.message, Receipt(number, False, lambda number=number: acknowledged.append(number)))
        for number, each in enumerate(letters("button", 25_000, size=0))
    ]
    inbox.put(sent, Lane.URGENT)
    assert 0 < len(acknowledged) < 10_000
    assert acknowledged == list(range(len(acknowledged)))
    assert drain(inbox)[0] == sent[len(acknowledged) :]


def test_too_many_senders_are_nobodys_flood():
    inbox = Inbox()
    for number in range(100):
        inbox.put(letters(f"hall{number}", 10, size=10_000), Lane.HOME)
    kept, lost = drain(inbox)
    counts = Counter(letter.message.topic for letter in kept)
    assert len(counts) == 100
    assert min(counts.values()) >= 6
    assert set(lost.values()) == {False}


def burst(topic, count):
    return [Publication(topic, b"%d" % number, False, 0, 0, False) for number in range(count)]


def test_a_topic_is_refused_only_past_the_stated_rate_and_never_its_newest():
    limit, at_once, second = RateLimit(), burst("ann", MAX_AT_ONCE), burst("ann", MAX_PER_S)
    assert limit.sift(at_once, 0.0) == (at_once, [])
    for now_s in range(1, 30):
        assert limit.sift(second, now_s) == (second, [])
    other = burst("bob", 5)
    assert limit.sift(other + second, 29.0) == ([*other, second[-1]], second[:-1])
    assert limit.sift(at_once, 40.0) == (at_once, [])


def test_a_flood_that_goes_on_passes_only_its_newest_and_is_heard_again_soon_after_it_ends():
    limit, tenth, few = RateLimit(), burst("ann", MAX_PER_S), burst("ann", 50)
    passed = [limit.sift(tenth, number / 10)[0] for number in range(100)]
    assert passed[20:] == [tenth[-1:]] * 80
    assert limit.sift(few, 11.0) == (few, [])


@pytest.mark.parametrize(("size", "period_s"), [(1, 1), (5, 1), (40, 1), (300, 3), (1000, 5)])
@pytest.mark.parametrize("stride_s", [0.01, 0.13, 0.25])
def test_the_rota_comes_to_everyone_once_a_period_and_a_few_at_a_time(size, period_s, stride_s):
    rota = RoundRobin(map(str, range(size)))
    assert len(set(rota.take_due(0.0))) == size
    turns = [rota.take_due(stride_s * number) for number in range(1, round(10 * period_s / stride_s))]
    counts = Counter(each for turn in turns for each in turn)
    assert len(counts) == size
    assert 9 <= min(counts.values()) <= max(counts.values()) <= 10
    assert max(map(len, turns)) <= 16 + stride_s * size / period_s + 1
