"""From settings to sources. A client library is slow to import, so each waits until needed."""

from __future__ import annotations

from ...connectors.live.following import FollowedFile, StandardInput
from ...connectors.live.polling.poller import Poller
from ...connectors.live.source import Source
from ...pipeline.readings import InputError
from ..settings import Config
from .budgets import budget_of


def build_sources(config: Config) -> dict[str, Source]:
    """By their place in the settings, such as "mqtt.home"."""
    sources: dict[str, Source] = {}
    for name, kafka in config.kafka.items():
        from ...connectors.live.kafka.consumer import KafkaSource

        sources[f"kafka.{name}"] = KafkaSource(kafka)
    for name, mqtt in config.mqtt.items():
        from ...connectors.live.mqtt.subscriber import MqttSource

        sources[f"mqtt.{name}"] = MqttSource(mqtt)
    for place, endpoint in config.pollers.items():
        try:
            sources[place] = Poller(place.partition(".")[2], endpoint)
            budget_of(endpoint)
        except InputError as error:
            raise InputError(f"{place}: {error}") from error
    for name, file in config.follow.items():
        sources[f"follow.{name}"] = StandardInput(file) if file.path == "-" else FollowedFile(file)
    return sources
