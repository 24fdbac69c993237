"""Every destination and background task that the config asks for."""

from collections.abc import Callable

from kinwatch.config import Config
from kinwatch.config.delivery import named
from kinwatch.errors import InputError
from kinwatch.outputs.destination import Destination, Host, Outputs

BROKER = "mqtt"  # the name of the broker's own outbox


def build_outputs(config: Config, host_for: Callable[[str], Host]) -> Outputs:
    """Connects to nothing. A bad setting is an `InputError` that names the key and hides the secret."""
    outputs = Outputs()
    for name, table in named("notify", config.notify):
        from kinwatch.outputs.notify import NotifyDestination  # Apprise is large, so only on demand

        _add(outputs, config, name, NotifyDestination(name, table))
    return outputs


def _add(outputs: Outputs, config: Config, name: str, destination: Destination) -> None:
    if name == BROKER or name in outputs.destinations:
        raise InputError(f"the destination name {name!r} is taken; give each its own `name`")
    unknown = set(destination.settings.residents or ()) - {resident.id for resident in config.residents}
    if unknown:
        raise InputError(f"{name}: `residents` has {min(unknown)!r}, which is no resident's id; correct it")
    outputs.destinations[name] = destination
