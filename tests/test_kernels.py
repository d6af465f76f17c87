"""The features against their definition, summed alarm by alarm and tick by tick."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import causalmask as cm
from causalmask.discovery import fit
from causalmask.discovery.hawkes import dense
from causalmask.logs import Events
from causalmask.logs.background import Background
from causalmask.logs.kernels import FADED, late_peak
from causalmask.logs.model import Model, fields
from causalmask.logs.watch import Watch

NETWORK = cm.Network(("A", "B", "C"), (0, 1, 2, 3), ((0, 1), (1, 2)))
ALARM = st.tuples(
    st.integers(0, 1), st.sampled_from("ABC"), st.integers(0, 3), st.integers(-4, 9), st.integers(0, 5)
)


def model(log, network, decay=None):
    watch = Watch.over(Events.of(log, network))
    return Model(Background(watch), fields(watch, decay))


def felt(log, cause, hop, effect, ties, episode, device, time, decay):
    total, weights = 0.0, NETWORK.hops[hop].toarray()
    for alarm in log:
        if (alarm.episode, alarm.type) == (episode, cause) and alarm.start + (
            cause == effect or not ties
        ) <= time:
            kernel = time <= alarm.end if decay is None else np.exp((alarm.start - time) / decay)
            total += weights[alarm.device, device] * kernel
    return total


@pytest.mark.parametrize("decay", [None, 0.5, 4.0])
@settings(max_examples=15, deadline=None, derandomize=True)
@given(alarms=st.lists(ALARM, max_size=14, unique_by=lambda alarm: alarm[:4]), ties=st.booleans())
def test_features_and_integrals_match_the_definition(decay, alarms, ties):
    # These fix the clock's resolution and the start of each episode, and are long enough that nothing is cut.
    anchors = [(episode, "A", 3, start, 1) for episode in (0, 1) for start in (-8, -7, -5)]
    log = pd.DataFrame(alarms + anchors, columns=["episode", "type", "device", "start", "end"])
    log["end"] += log["start"]
    rows, last = list(log.itertuples()), log.groupby("episode")["end"].max()
    ticks = [(e, v, t) for e in (0, 1) for v in NETWORK.devices for t in range(-8, last[e] + 1)]
    fitted = model(log, NETWORK, decay)
    for j, effect in enumerate(NETWORK.types):
        data = fitted.terms(j, ties=ties)
        raised = sorted((a.episode, a.device, a.start) for a in rows if a.type == effect and a.start > -8)
        assert data.duration == len(ticks) / 4
        assert data.devices.tolist() == [device for _, device, _ in raised]
        for k in range(6):
            term = (rows, NETWORK.types[data.causes[k]], data.hops[k], effect, ties)
            features, faded = dense(data.features)[:, k], 14 * np.exp(-FADED)
            assert features == pytest.approx([felt(*term, *at, decay) for at in raised], abs=faded)
            assert data.totals[k] == pytest.approx(sum(felt(*term, *at, decay) for at in ticks), abs=1e-9)


def test_every_term_averages_over_independent_alarms_to_its_integral():
    # For a steady rate r on each device, E[Σ_alarms x] = r · Σ_v ∫ x dt. That holds for the background too.
    rng, size = np.random.default_rng(0), 30_000
    log = pd.DataFrame({"type": rng.choice([*"ABC"], size), "device": rng.integers(4, size=size)})
    data = model(log.assign(start=rng.uniform(0, 1e5, size)), NETWORK, 30.0).terms(1, ties=True)
    rate = len(data.counts) / (4 * data.duration)
    assert data.features.sum(axis=0)[data.lags > 0] == pytest.approx(
        rate * data.totals[data.lags > 0], rel=0.05
    )
    assert data.features.sum(axis=0) == pytest.approx(rate * data.totals, rel=0.25)


def test_a_late_peak_is_boxed_and_a_quick_effect_is_not():
    rng, starts = np.random.default_rng(0), np.arange(300) * 1000.0
    times = {"A": starts, "B": starts + 60, "C": starts + rng.exponential(60, 300).round()}
    log = pd.concat(pd.DataFrame({"type": name, "device": 0, "start": at}) for name, at in times.items())
    watch = Watch.over(Events.of(log, NETWORK))
    x, totals, delay = late_peak(watch, 0, 0, np.flatnonzero(watch.types == 1))
    assert delay == 60 and (x == 1).all() and totals.sum(axis=0)[0] == 300 * watch.tick
    assert late_peak(watch, 0, 0, np.flatnonzero(watch.types == 2)) is None


def test_the_active_kernel_recovers_the_simulators_rates():
    scenario = cm.Scenario.small()
    log, types = cm.record(scenario, cm.policies.random(), 4000).log, scenario.network.types
    fitted = model(log, scenario.network)
    for cause, effect, edge in scenario.graph.edges(data=True):
        rates = fit(fitted.terms(types.index(effect), ties=True)).rates
        assert rates[edge["hop"] * len(types) + types.index(cause)] == pytest.approx(edge["rate"], rel=0.15)
