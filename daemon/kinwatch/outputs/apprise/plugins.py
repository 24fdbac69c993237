"""Finds a URL's plugin without Apprise's own search, which keeps every plugin loaded, at about 20 MB."""

import importlib
import subprocess
import sys
from typing import Any

from apprise import NotifyBase

# Plugins whose module is not named after their scheme. One that is missing here is only slower.
MODULES = {
    "apprise": "apprise_api",
    "form": "custom_form",
    "gchat": "google_chat",
    "hassio": "home_assistant",
    "json": "custom_json",
    "mailto": "email",
    "mmost": "mattermost",
    "msgbird": "messagebird",
    "nctalk": "nextcloudtalk",
    "o365": "office365",
    "pbul": "pushbullet",
    "pover": "pushover",
    "psafer": "pushsafer",
    "rocket": "rocketchat",
    "signal": "signal_api",
    "spush": "simplepush",
    "tgram": "telegram",
    "xml": "custom_xml",
}
_SEARCH = """
import sys
from apprise.plugins import N_MGR, url_to_dict
print(N_MGR[url_to_dict(sys.stdin.buffer.read().decode())["schema"]].__module__)
"""


def parse_url(url: str) -> tuple[Any, dict[str, Any]]:
    """The plugin's class and its arguments. For a URL that is no good it raises whatever comes."""
    scheme = url.partition("://")[0].lower()
    plugin = find_by_name(scheme) or _search(url)
    parse = plugin.parse_url if scheme in plugin.schemas(plugin) else plugin.parse_native_url
    return plugin, dict(parse(url.replace("/#", "/%23")))


def find_by_name(scheme: str) -> Any:
    """None unless the scheme gives its module's name away."""
    for stem in filter(str.isalnum, (scheme, scheme.removesuffix("s"))):
        try:
            plugins = _plugins_in(f"apprise.plugins.{MODULES.get(stem, stem)}")
        except ImportError:
            continue
        for plugin in plugins:
            if scheme in plugin.schemas(plugin):
                return plugin
    return None


def _search(url: str) -> Any:
    """In a process that then gives the memory back. The URL goes by a pipe, where `ps` cannot see it."""
    command = [sys.executable, "-B", "-P", "-c", _SEARCH]
    found = subprocess.run(command, input=url.encode(), capture_output=True, check=True)
    module = found.stdout.decode().strip()
    return next(plugin for plugin in _plugins_in(module) if plugin.__module__ == module)


def _plugins_in(module: str) -> list[Any]:
    members = vars(importlib.import_module(module)).values()
    return [each for each in members if isinstance(each, type) and issubclass(each, NotifyBase)]
