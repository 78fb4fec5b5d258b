"""`stalewise check`: validate settings, connect, and show how the first messages would be read."""

from __future__ import annotations

from argparse import Namespace

from ...connectors.live.credentials import redacted, secrets_in
from ...pipeline.readings import InputError
from ...pipeline.wording import counted, printable
from ...service.trial import send_trial, try_sinks, try_sources
from ..targets import load_target


def run(args: Namespace) -> None:
    config = load_target(args.config)
    secrets = secrets_in(config)
    config.check_outputs()
    print(f"The settings are valid, and name {counted(len(config.open_sources()), 'source')}.")
    trials = try_sources(config, args.messages, args.wait)
    for name, trial in trials.items():
        print(f"\n{name}: {printable(redacted(trial.verdict(args.wait), secrets))}")
        for line in [*trial.failures, *trial.lines, *trial.decoder.notes]:
            print(f"  {printable(redacted(line, secrets))}")
    failed = [name for name, trial in trials.items() if trial.failures or not trial.passed]
    for name, cause in try_sinks(config).items():
        print(f"\n{name}: {printable(redacted(cause, secrets))}")
        failed.append(name)
    for name, receiver in config.open_receivers().items():
        verdict = "a trial message was delivered" if args.notify else "--notify would send a trial"
        if args.notify and (cause := send_trial(config, name, receiver)):
            verdict = printable(cause)
            failed.append(name)
        print(f"\n{name}: {verdict}")
    if failed:
        raise InputError(f"the check failed for {', '.join(failed)}.")
