import json

import pytest


def rates_of(report, score):
    return {rate["gamma"]: rate[score] for rate in report["pooled"]["rates"]}


@pytest.fixture
def reference(stalewise, data):
    def report(name):
        done = stalewise("sweep", data / "reference" / f"gamma_{name}.csv", "--json")
        return json.loads(done.stdout, parse_constant=pytest.fail)

    return report


def test_published_figures_of_the_sparse_accumulator(reference):
    report = reference("accumulator_sparse")
    pooled, correlations = report["pooled"], rates_of(report, "uncertainty_corr")
    assert (pooled["best_value_gamma"], pooled["best_uncertainty_gamma"]) == (0, 3e-4)
    assert rates_of(report, "value_rmse")[0] == pytest.approx(0.179089, abs=1e-6)
    assert [correlations[0], correlations[3e-4]] == pytest.approx([0.222637, 0.301658], abs=1e-6)
    assert pooled["verdict"] == (
        "decay helps the uncertainty, not the value; confidence half-life 39 min"
    )


def test_published_figures_of_the_constant_accumulator(reference):
    report = reference("accumulator_constant")
    assert rates_of(report, "value_rmse")[0] == pytest.approx(0.107865, abs=1e-6)
    correlations = list(rates_of(report, "uncertainty_corr").values())
    assert correlations == pytest.approx([0.095711] * 8, abs=1e-6)
    assert report["pooled"]["best_value_gamma"] == 0
    for entry in (report["pooled"], *report["feeds"].values()):
        assert entry["best_uncertainty_gamma"] is None
        assert "unidentifiable" in entry["verdict"]


def test_published_figures_of_the_events_which_keep_their_duplicates(reference):
    report = reference("events")
    rmse, correlations = rates_of(report, "value_rmse"), rates_of(report, "uncertainty_corr")
    assert report["pooled"]["best_value_gamma"] == 1e-4
    assert [rmse[0], rmse[1e-4]] == pytest.approx([0.532216, 0.520383], abs=1e-6)
    assert max(filter(None, correlations.values())) == pytest.approx(0.031, abs=5e-4)
    assert not report["pooled"]["helps_uncertainty"]


def test_the_summary_accounts_for_rows_and_values_outside_the_range(stalewise):
    history = "time,feed,value\n0,a,-10\n60,a,\n120,a,10\n180,a,30\n180,b,0\n"
    printed = stalewise("sweep", "-", "--range=-10:10", input=history).stdout
    assert "5 readings: 4 accepted, 1 dropped." in printed
    assert "1 value outside --range" in printed
    assert "2.000" in printed.split("never")[1].splitlines()[0]
    assert "a single reading has no gap" in printed


@pytest.mark.parametrize("bounds", ["5:5", "1:0", "0", "a:b", "0:inf", "nan:1"])
def test_a_range_must_rise(stalewise, bounds):
    assert "LO below HI" in stalewise("sweep", "-", f"--range={bounds}", status=2).stderr


def test_the_rates_of_a_daily_feed_span_its_gaps(stalewise):
    rows = "".join(f"{86400 * day},a,{day * 7919 % 101}\n" for day in range(300))
    report = json.loads(stalewise("sweep", "-", "--json", input="time,feed,value\n" + rows).stdout)
    rates = list(rates_of(report, "value_rmse"))
    assert rates[:7] == [0, 3e-7, 1e-6, 3e-6, 1e-5, 3e-5, 1e-4]
    assert report["feeds"]["a"]["verdict"].endswith("value half-life 6.4 h or less")


def test_a_history_with_no_gap_has_nothing_to_sweep(stalewise):
    assert "Nothing to sweep" in stalewise("sweep", "-", input="time,feed,value\n0,a,5\n").stdout
