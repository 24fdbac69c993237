"""The floor: a bare paho subscriber that only decodes the messages into arrays. Takes the broker's port."""

import sys
from itertools import chain

import msgspec
import numpy as np
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion


class Batch(msgspec.Struct):
    time: float
    rate_hz: float
    accel: list[tuple[float, float, float]]


DECODER = msgspec.json.Decoder(Batch)


def decode(client, userdata, message):
    rows = DECODER.decode(message.payload).accel
    return np.fromiter(chain.from_iterable(rows), np.float32, 3 * len(rows)).reshape(-1, 3)


def main():
    client = Client(CallbackAPIVersion.VERSION2)
    client.on_connect = lambda *_: client.subscribe("wearables/#")
    client.on_subscribe = lambda *_: print("subscribed", flush=True)
    client.on_message = decode
    client.connect("127.0.0.1", int(sys.argv[1]))
    client.loop_forever()


if __name__ == "__main__":
    main()
