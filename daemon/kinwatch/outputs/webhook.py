"""JSON for a care platform, signed as Standard Webhooks lays down.

docs/reference/webhook.schema.json describes it.
"""

import base64
import hmac
from typing import Any

import msgspec

from kinwatch.config.destinations import Webhook
from kinwatch.config.secret import Secret, read_secret
from kinwatch.errors import InputError
from kinwatch.outputs.destination import Delivery, Destination, DestinationContext
from kinwatch.outputs.http import call, read_url
from kinwatch.system import clock

_LEAST_KEY_BYTES = 24


class WebhookDestination(Destination):
    """Posts each message as signed JSON."""

    def __init__(self, settings: Webhook, context: DestinationContext) -> None:
        self.settings = settings
        self._url = read_url(f"{context.key}.url", settings.url)
        self._key = _read_key(f"{context.key}.secret", settings.secret)

    def send(self, delivery: Delivery) -> None:
        body = msgspec.json.encode(_event(delivery))
        stamp = str(int(clock.wall_s()))  # of this attempt, since receivers refuse old ones
        signature = hmac.digest(self._key, f"{delivery.id}.{stamp}.".encode() + body, "sha256")
        headers = {
            "Content-Type": "application/json",
            "webhook-id": delivery.id,
            "webhook-timestamp": stamp,
            "webhook-signature": "v1," + base64.b64encode(signature).decode(),
        }
        call("POST", self._url, data=body, headers=headers)


def _event(delivery: Delivery) -> dict[str, Any]:
    what = delivery.message["state"] if delivery.purpose == "change" else delivery.purpose
    return {
        "type": f"alarm.{what}",
        "timestamp": delivery.message["time"],
        "title": delivery.title,
        "text": delivery.body,
        "data": delivery.message,
    }


def _read_key(key: str, secret: Secret) -> bytes:
    text = read_secret(key, secret).strip().removeprefix("whsec_").rstrip("=")
    try:
        decoded = base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        decoded = b""
    if len(decoded) < _LEAST_KEY_BYTES:
        raise InputError(
            f"`{key}` must be whsec_ and at least {_LEAST_KEY_BYTES} bytes in base64; "
            "make one with: echo whsec_$(openssl rand -base64 32)"
        )
    return decoded
