"""Whether a hub would notice this gateway's death. Its blueprint watch.yaml says so once a minute."""

import math
import time
from collections.abc import Callable, Iterable

from kinwatch.config import Config
from kinwatch.domain.readings import Reading
from kinwatch.domain.time import MINUTE_S
from kinwatch.domain.topics import hub_watching_topic
from kinwatch.inputs.router import Message
from kinwatch.outputs.mqtt_output import Broker, MqttOutput

_PATIENCE_S = 3 * MINUTE_S


class HubWatch(MqttOutput):
    """Notes when a hub last said that it watches one of this gateway's residents."""

    topics = (hub_watching_topic("+"),)

    def __init__(self, config: Config, clock: Callable[[], float] = time.monotonic) -> None:
        self._own = {hub_watching_topic(resident.id) for resident in config.residents}
        self._clock = clock
        self._heard_s = -math.inf

    @property
    def is_watched(self) -> bool:
        return self._clock() - self._heard_s < _PATIENCE_S

    def heard(self, message: Message, broker: Broker) -> Iterable[Reading]:
        if message.topic in self._own and not message.retained:
            self._heard_s = self._clock()
        return []
