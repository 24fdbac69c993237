"""The stand-in for a destination that cannot be built."""

from dataclasses import dataclass

from kinwatch.config.delivery import DestinationTable
from kinwatch.outputs.destination import Delivery, DeliveryError, Host

_CAUSE = "its part of the config, or its secret, cannot be used"


@dataclass(frozen=True)
class LeftOut:
    """It counts as failing, so its outbox waits for it, later tiers do not, and the heartbeat stops."""

    settings: DestinationTable
    host: Host

    def send(self, delivery: Delivery) -> None:
        raise DeliveryError(_CAUSE)

    def report(self) -> None:
        self.host.trouble(_CAUSE)
