import numpy as np
import pandas as pd
import pytest

from stalewise.api import FeedSettings, Settings, replay


@pytest.fixture
def told():
    """(alert, time) for one feed, in a replay that another feed keeps going until some time."""

    def replayed(times, values, name="f", until=None, **declared):
        rows = [pd.DataFrame({"time": np.asarray(times, float), "feed": name, "value": values})]
        if until is not None:
            rows.append(pd.DataFrame({"time": [until], "feed": "clock", "value": 0.5}))
        settings = Settings(feeds={name: FeedSettings(**declared)} if declared else {})
        alerts = replay(pd.concat(rows, ignore_index=True), settings=settings).alerts
        alerts = alerts[alerts.feed == name]
        return list(zip(alerts.alert, alerts.time, strict=True))

    return replayed
