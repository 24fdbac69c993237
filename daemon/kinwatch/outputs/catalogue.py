"""Every destination and background task that the config asks for."""

from collections.abc import Callable

from kinwatch.config import Config
from kinwatch.config.delivery import named
from kinwatch.errors import InputError, needs_extra
from kinwatch.outputs.destination import Destination, Host, Outputs, Task

BROKER = "mqtt"  # the name of the broker's own outbox
_HEARTBEAT, _BOARD, _METRICS = "heartbeat", "live board", "metrics server"


def build_outputs(config: Config, host_for: Callable[[str], Host]) -> Outputs:
    """Connects to nothing. A bad setting is an `InputError` that names the key and hides the secret.

    Each kind is imported only if it is configured, since Apprise and its like are large.
    """
    outputs = Outputs()
    for index, (name, notify) in enumerate(named("notify", config.notify)):
        from kinwatch.outputs.notify import build_notify

        _add(outputs, name, *build_notify(f"notify[{index}]", name, notify, host_for))
    for index, (name, sia) in enumerate(named("sia", config.sia)):
        from kinwatch.outputs.sia import SiaDestination

        centre = SiaDestination(f"sia[{index}]", sia, [each.id for each in config.residents], host_for(name))
        _add(outputs, name, centre, centre.supervise)
    for index, (name, webhook) in enumerate(named("webhook", config.webhook)):
        from kinwatch.outputs.webhook import WebhookDestination

        _add(outputs, name, WebhookDestination(f"webhook[{index}]", webhook), None)
    if config.heartbeat:
        from kinwatch.outputs.heartbeat import HeartbeatTask

        outputs.tasks[_HEARTBEAT] = HeartbeatTask(config.heartbeat, host_for(_HEARTBEAT))
    if config.board:
        with needs_extra("board", "[board]"):
            from kinwatch.outputs.board.server import BoardTask

        outputs.tasks[_BOARD] = BoardTask(config, config.board, host_for(_BOARD))
    if config.metrics:
        with needs_extra("metrics", "[metrics]"):
            from kinwatch.outputs.metrics import MetricsTask

        outputs.tasks[_METRICS] = MetricsTask(config.metrics, host_for(_METRICS))
    return outputs


def _add(outputs: Outputs, name: str, destination: Destination, task: Task | None) -> None:
    if name in (BROKER, _HEARTBEAT, _BOARD, _METRICS) or name in outputs.destinations:
        raise InputError(f"the destination name {name!r} is taken; give each its own `name`")
    outputs.destinations[name] = destination
    if task:
        outputs.tasks[name] = task
