"""Trying sources and sinks without keeping anything, for `stalewise check`."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from threading import Event, Thread
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from ..connectors.live.credentials import redacted, secrets_in
from ..connectors.live.mqtt.settings import MqttSettings
from ..connectors.live.source import Source, SourceDown
from ..connectors.parsing.messages import Decoded, Decoder, Messages
from ..connectors.sinks.notify import Receiver
from ..connectors.sinks.sink import Sink, StateSink
from ..pipeline.readings import NO_FEED, InputError, Outcome
from ..pipeline.wording import counted, spoken
from .http.access import link_to
from .notifications.wording import trial_message
from .settings import Config

_MOST_ROWS = 12  # shown for one message
_LONGEST_SHOWN = 200
_MOST_PASSED_OVER = 50  # messages of known systems that hold no reading


def try_sources(config: Config, wanted: int, seconds: float) -> dict[str, TrialContext]:
    """Read from all at once, until each has given so many messages or the time is up."""

    def try_out(sources: Config, identity: str | None = None) -> dict[str, TrialContext]:
        opened = sources.open_sources().items()
        trials = {name: TrialContext(source, wanted, config, identity) for name, source in opened}
        deadline = time.monotonic() + seconds
        for trial in trials.values():
            Thread(target=trial.run, daemon=True).start()
        for trial in trials.values():
            trial.stopping.wait(deadline - time.monotonic())
            trial.stopping.set()
        return trials

    # A request for a birth would make the node publish everything again, to all its hosts.
    listening = {name: replace(mqtt, rebirth=False) for name, mqtt in config.mqtt.items()}
    config = replace(config, mqtt=listening)
    trials = try_out(_beside_a_service(config))
    exact = {name: it for name, it in config.mqtt.items() if trials[f"mqtt.{name}"].needs_id(it)}
    return trials | try_out(Config(mqtt=exact), identity="check")


def try_sinks(config: Config) -> dict[str, str]:
    """Why each of those that cannot be reached cannot."""
    beside = _beside_a_service(config)
    sinks = {**beside.open_sinks(), **beside.open_state_sinks()}
    return {name: cause for name, sink in sinks.items() if (cause := _try_sink(sink))}


def send_trial(config: Config, name: str, receiver: Receiver) -> str | None:
    """Why the receiver did not take a message, or None."""
    page = link_to(f"http://{config.service.listen}", config.service.public_url)
    try:
        return receiver.send(trial_message(name, page))
    except SourceDown as error:
        return str(error)


def _try_sink(sink: Sink | StateSink) -> str | None:
    try:
        with sink.connect():
            return None
    except (SourceDown, OSError) as error:
        return str(error)


def _beside_a_service(config: Config) -> Config:
    """Joining its group would take its partitions, and its client id would disconnect it."""
    return replace(
        config,
        kafka={name: replace(kafka, group=None) for name, kafka in config.kafka.items()},
        home_assistant={
            name: replace(sink, client_id=sink.client_id and f"{sink.client_id}check")
            for name, sink in config.home_assistant.items()
        },
        mqtt={
            name: replace(mqtt, client_id=mqtt.client_id and f"{mqtt.client_id}check")
            for name, mqtt in config.mqtt.items()
        },
    )


def _as_text(messages: Messages, index: int, payload: bytes) -> str:
    """A binary payload is shown as it was decoded."""
    document = messages.decoded and messages.decoded.documents[index]
    if isinstance(document, dict | list):
        payload = msgspec.json.encode(document, enc_hook=lambda _: "unreadable")
    return payload.decode(errors="backslashreplace")


class _Enough(Exception):
    """Unwinds a source before it acknowledges messages that are the service's to take."""


class TrialContext:
    """A context that keeps nothing. Without an identity, no source opens a lasting session."""

    def __init__(
        self, source: Source[Any], wanted: int, config: Config, identity: str | None
    ) -> None:
        self.identity = identity
        self.stopping, self.clock = Event(), time.time
        self.decoder = Decoder(source.mapping)
        self.lines: list[str] = []
        self.failures: Sequence[str] = ()  # of single targets
        self._source, self._wanted, self._secrets = source, wanted, secrets_in(config)
        self._future_allowance = config.service.future_allowance
        self._messages = self._usable = self._passed_over = 0
        self._connected = False
        self._cause: str | None = None

    @property
    def passed(self) -> bool:
        return self._connected and not self._cause and bool(self._usable or not self._messages)

    def needs_id(self, mqtt: MqttSettings) -> bool:
        """Whether the broker may admit, or give its messages to, only the client id itself."""
        own_topics = any(mqtt.client_id in topic.split("/") for topic in mqtt.topics)
        return bool(mqtt.client_id) and (not self._connected or (own_topics and not self._messages))

    def verdict(self, waited: float) -> str:
        if self._cause or not self._connected:
            return self._cause or f"no connection within {spoken(waited)}"
        if not self._messages:
            lacking = "reading" if self._passed_over else "message"
            return f"connected, but no {lacking} came within {spoken(waited)}"
        return f"{counted(self._usable, 'usable reading')} in {counted(self._messages, 'message')}"

    def run(self) -> None:
        try:
            with suppress(_Enough):
                self._source.run(self)
        except (SourceDown, OSError, InputError) as error:
            self._cause = str(error)
        finally:
            self.stopping.set()

    def choose(self, targets: Sequence[str]) -> Sequence[str]:
        """A check spends no more of a budget than it has messages to show."""
        return targets[: self._wanted]

    def deliver(self, messages: Messages) -> None:
        if not self.stopping.is_set():
            self._show(messages)
        if self.identity and messages.payloads:
            raise _Enough

    def _show(self, messages: Messages) -> None:
        decoded = self.decoder.read(messages)
        outcomes = decoded.batch.outcomes
        ahead = decoded.batch.times > self.clock() + self._future_allowance
        outcomes[ahead & (outcomes == Outcome.ACCEPTED)] = Outcome.FUTURE
        formats = messages.decoded.formats if messages.decoded else None
        for index, payload in enumerate(messages.payloads[: self._wanted + _MOST_PASSED_OVER]):
            if self._messages >= self._wanted:
                break
            rows = np.flatnonzero(decoded.messages == index)
            states = [state for state in decoded.text_states if state.message == index]
            known = [formats[index] if formats else "", decoded.systems.get(index, "")]
            known = list(filter(None, known))
            text = redacted(_as_text(messages, index, payload), self._secrets)
            self.lines.append(f"{messages.envelope(index).place}: {text[:_LONGEST_SHOWN]}")
            self.lines += [f"  recognised as {'; '.join(known)}"] * bool(known)
            self.lines += [f"  {it.feed} is a text state: {it.text}" for it in states[:_MOST_ROWS]]
            self.lines += [f"  {self._reading(decoded, row)}" for row in rows[:_MOST_ROWS].tolist()]
            if len(rows) > _MOST_ROWS:
                self.lines.append(f"  and {len(rows) - _MOST_ROWS:,} more")
            self._usable += int(np.isin(outcomes[rows], (Outcome.ACCEPTED, Outcome.RETAINED)).sum())
            self._connected = True
            # A broker begins with retained settings and logs, which should not use up the check.
            if known and not len(rows) and self._passed_over < _MOST_PASSED_OVER:
                self._passed_over += 1
            else:
                self._messages += 1
        if self._messages >= self._wanted or (messages.payloads and messages.together):
            self.stopping.set()

    def _reading(self, decoded: Decoded, row: int) -> str:
        batch, outcome = decoded.batch, Outcome(decoded.batch.outcomes[row])
        name = "" if batch.feeds[row] == NO_FEED else batch.names[batch.feeds.item(row)]
        if outcome not in (Outcome.ACCEPTED, Outcome.RETAINED, Outcome.FUTURE):
            return f"{name} dropped as {outcome.label}".strip()
        moment = datetime.fromtimestamp(0, UTC) + timedelta(seconds=batch.times[row])
        sign = "+=" if self.decoder.mapping.has_transfers else "="
        remarks = ["no time of its own"] * (not decoded.stamped[row])
        remarks += [f"dropped as {outcome.label}"] * bool(outcome)
        reading = f"{name} {sign} {batch.values[row]:.15g} at {moment:%Y-%m-%d %H:%M:%S} UTC"
        return ", ".join([reading, *remarks])

    def report_up(self, watermark: float | None = math.inf, lag: int = 0) -> None:
        self._connected, self._cause = True, None

    def report_down(self, cause: str) -> None:
        self._cause = cause

    def report_outage(self, since: float) -> None:
        pass

    def report_failures(self, targets: int, causes: Sequence[str]) -> None:
        self.failures = causes

    def report_gap(self, cause: str) -> None:
        self.lines.append(cause)

    def position(self) -> None:
        return None

    def claim(self, partitions: Sequence[str]) -> list[str | None]:
        return [None] * len(partitions)

    def save(self) -> None:
        pass

    def saved(self, partition: str) -> None:
        return None
