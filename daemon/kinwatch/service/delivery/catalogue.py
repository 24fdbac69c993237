"""Every destination and background task that the config asks for."""

from collections.abc import Callable

from kinwatch.config import Config
from kinwatch.config.destinations import Notify, Sia, Webhook, named
from kinwatch.config.root import DESTINATION_KEYS
from kinwatch.errors import InputError, needs_extra, passing_to, refuse
from kinwatch.outputs.destination import Destination, Host, LeftOut, Outputs, Task

BROKER = "mqtt"  # the name of the broker's own outbox
_HEARTBEAT, _BOARD, _METRICS = "heartbeat", "live board", "metrics server"


def build_outputs(
    config: Config, host_for: Callable[[str], Host], on_broken: Callable[[InputError], None] = refuse
) -> Outputs:
    """Connects to nothing. A bad setting is an `InputError` that names the key and hides the secret.

    If `on_broken` returns from that, the part is left out.
    Each kind is imported only if it is configured, since Apprise and its like are large.
    """
    outputs = Outputs()
    for key in DESTINATION_KEYS:
        for index, (name, table) in enumerate(named(key, getattr(config, key))):
            stand_in = LeftOut(table, host_for(name))
            built: tuple[Destination, Task | None] = stand_in, stand_in.report
            with passing_to(on_broken):
                built = _build(f"{key}[{index}]", name, table, config, host_for, on_broken)
            with passing_to(on_broken):
                _add(outputs, name, *built)
    if config.heartbeat:
        from kinwatch.outputs.heartbeat import HeartbeatTask

        with passing_to(on_broken):
            outputs.tasks[_HEARTBEAT] = HeartbeatTask(config.heartbeat, host_for(_HEARTBEAT))
    if config.board:
        with passing_to(on_broken), needs_extra("board", "[board]"):
            from kinwatch.web.board import BoardTask
            from kinwatch.web.logins import with_usable_logins

            if board := with_usable_logins(config.board, on_broken):
                outputs.tasks[_BOARD] = BoardTask(config, board, host_for(_BOARD))
    if config.metrics:
        with passing_to(on_broken), needs_extra("metrics", "[metrics]"):
            from kinwatch.web.metrics import MetricsTask

            outputs.tasks[_METRICS] = MetricsTask(config.metrics, host_for(_METRICS))
    return outputs


def _build(
    place: str,
    name: str,
    table: Notify | Sia | Webhook,
    config: Config,
    host_for: Callable[[str], Host],
    on_broken: Callable[[InputError], None],
) -> tuple[Destination, Task | None]:
    if isinstance(table, Notify):
        from kinwatch.outputs.apprise.notify import build_notify

        return build_notify(place, name, table, host_for, on_broken)
    if isinstance(table, Sia):
        from kinwatch.outputs.sia.destination import SiaDestination

        centre = SiaDestination(place, table, [each.id for each in config.residents], host_for(name))
        return centre, centre.supervise
    from kinwatch.outputs.webhook import WebhookDestination

    return WebhookDestination(place, table), None


def _add(outputs: Outputs, name: str, destination: Destination, task: Task | None) -> None:
    if name in (BROKER, _HEARTBEAT, _BOARD, _METRICS) or name in outputs.destinations:
        raise InputError(f"the destination name {name!r} is taken; give each its own `name`")
    outputs.destinations[name] = destination
    if task:
        outputs.tasks[name] = task
