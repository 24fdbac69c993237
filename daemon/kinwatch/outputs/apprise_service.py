"""One Apprise URL. Text stays text, and Apprise's log goes nowhere."""

import contextvars
import logging
import re
import threading
from typing import Any

from apprise import AppriseAsset, NotifyFormat, NotifyType, PersistentStoreMode
from apprise.plugins.base import _delivery_memo, _delivery_tracker

from kinwatch.errors import InputError
from kinwatch.outputs.apprise_plugins import parse_url
from kinwatch.outputs.destination import Delivery, DeliveryError
from kinwatch.outputs.http import describe_status
from kinwatch.outputs.priorities import level_of
from kinwatch.outputs.wording import one_line

_TYPES = (NotifyType.FAILURE, NotifyType.FAILURE, NotifyType.WARNING, NotifyType.INFO)  # by level
_MAX_UNFINISHED = 500
_LAST_PORT = 65535
# Apprise's own command takes a list. Among a URL's options, though, a web address may be just a value.
_SECOND_URL = re.compile(r"^[^?]*[\s,;]\w+://|[\s,;](?!https?:)\w+://", re.IGNORECASE)
# These find mentions, links or markup even in plain text.
_MARKUP_FINDERS = {
    "discord",
    "google_chat",
    "guilded",
    "mattermost",
    "rocketchat",
    "slack",
    "twilio",
    "workflows",
    "zulip",
}
_UNSEEN = "\N{ZERO WIDTH SPACE}"
_DEFUSED = str.maketrans({"@": "@" + _UNSEEN, "]": "]" + _UNSEEN, "<": "\u2039", ">": "\u203a"})


class _Eavesdropper(logging.Handler):
    """Apprise tells why it failed only in its log, among the secrets. This keeps the status and no text."""

    def __init__(self) -> None:
        super().__init__()
        self.heard = threading.local()

    def emit(self, record: logging.LogRecord) -> None:
        text = str(record.msg) % record.args if record.args else str(record.msg)
        if status := re.search(r"error=([1-5]\d\d)", text):
            self.heard.cause = describe_status(int(status[1]))
        elif "connection error" in text.lower():
            self.heard.cause = "it cannot be reached, or its TLS certificate cannot be verified"


_eavesdropper = _Eavesdropper()
_log = logging.getLogger("apprise")
_log.handlers, _log.propagate = [_eavesdropper], False
_log.setLevel(logging.WARNING)


class Service:
    """`plugin` is set up as the URL says, for reading its settings."""

    def __init__(self, key: str, url: str) -> None:
        if _SECOND_URL.search(url.strip()):
            raise InputError(f"`{key}` holds more than one URL; give each a [[notify]] table of its own")
        try:
            self.plugin_class, self._arguments = parse_url(url.strip())
            self.plugin = self.build()
        except Exception:  # plugins raise what they like, with the secret in its text
            self.plugin = None
        if self.plugin is None or not self.plugin.enabled:
            raise InputError(
                f"`{key}` is not a URL that Apprise can use; "
                "check its form, and any package that it needs, at https://appriseit.com/services/"
            )
        if isinstance(port := self.plugin.port, int) and not 0 < port <= _LAST_PORT:
            raise InputError(f"`{key}` has a port that cannot be; give one from 1 to {_LAST_PORT}")
        self.name = self.plugin_class.__module__.split(".")[2]
        self._progress: dict[str, contextvars.Context] = {}  # of each delivery that has not yet succeeded

    def sets(self, option: str) -> bool:
        return bool(self._arguments.get("qsd", {}).get(option))

    def build(self, plugin_class: Any = None, **options: Any) -> Any:
        """A plugin with those of `options` that the URL does not set itself."""
        asset = AppriseAsset(
            app_id="kinwatch",
            app_desc="kinwatch",
            image_url_mask="",  # or each phone would fetch an icon from a third party
            image_url_logo="",
            http_redirects=False,  # a redirected POST arrives empty, and looks like success
            storage_mode=PersistentStoreMode.MEMORY,
            pgp_autogen=False,
            pem_autogen=False,
        )
        ours = {key: value for key, value in {"overflow": "split", **options}.items() if not self.sets(key)}
        return (plugin_class or self.plugin_class)(**{**self._arguments, **ours, "asset": asset})

    def notify(self, plugin: Any, delivery: Delivery) -> None:
        # A title may travel as a header, where "=?" starts encoded text.
        title, body = one_line(delivery.title).replace("=?", f"={_UNSEEN}?"), delivery.body
        if self.name in _MARKUP_FINDERS:
            title, body = title.translate(_DEFUSED), body.translate(_DEFUSED)
        _eavesdropper.heard.cause = "the service did not accept it"
        progress = self._progress.pop(delivery.id, None) or _new_progress()
        notify_type = _TYPES[level_of(delivery)]
        if not progress.run(
            plugin.notify, body=body, title=title, notify_type=notify_type, body_format=NotifyFormat.TEXT
        ):
            self._progress = dict([*self._progress.items(), (delivery.id, progress)][-_MAX_UNFINISHED:])
            raise DeliveryError(_eavesdropper.heard.cause)


def _new_progress() -> contextvars.Context:
    """Apprise notes here whom it has reached, so a retry for one bad number rings no other again."""
    context = contextvars.Context()
    context.run(_delivery_tracker.set, set())
    context.run(_delivery_memo.set, {})
    return context
