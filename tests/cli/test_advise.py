"""The tables of `stalewise advise`."""

import re

DAY = 86400


def test_advice_shows_each_balance_its_age_and_how_many_rows_are_left_out(stalewise, tmp_path):
    rows = [
        f"{DAY * day},{feed},{start - 100 * day}"
        for day in range(20)
        for feed, start, days in (("silent", 2000, 10), ("busy", 9000, 20), ("rich", 90_000, 20))
        if day < days
    ]
    (tmp_path / "stalewise.toml").write_text('feeds."*" = { below = 500, miss_cost = 20000 }')
    flags = "--config", tmp_path / "stalewise.toml", "--top", "2"
    printed = stalewise("advise", "-", *flags, input="\n".join(["time,feed,value", *rows])).stdout
    assert re.search(r"^silent +act +below 500 +1,100 ", printed, re.MULTILINE)
    assert re.search(r"^silent +1,100 +10 d +500 +100 ", printed, re.MULTILINE)
    assert printed.count("These are the first 2 of 3. --top shows more.") == 2
    assert not re.search(r"\de\+\d", printed)
