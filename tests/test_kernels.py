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
from causalmask.logs.kernels import Excitations

NETWORK = cm.Network(("A", "B", "C"), (0, 1, 2, 3), ((0, 1), (1, 2)))
ALARM = st.tuples(
    st.integers(0, 1), st.sampled_from("ABC"), st.integers(0, 3), st.integers(-4, 9), st.integers(0, 5)
)


def excitations(log, network, decay=None):
    return Excitations.of(Events.of(log, network), [decay])


def felt(log, cause, hop, effect, episode, device, time, decay):
    total, weights = 0.0, NETWORK.hops[hop].toarray()
    for alarm in log:
        if (alarm.episode, alarm.type) == (episode, cause) and alarm.start + (cause == effect) <= time:
            kernel = time <= alarm.end if decay is None else np.exp((alarm.start - time) / decay)
            total += weights[alarm.device, device] * kernel
    return total


@pytest.mark.parametrize("decay", [None, 0.5, 4.0])
@settings(max_examples=15, deadline=None, derandomize=True)
@given(alarms=st.lists(ALARM, max_size=14))
def test_features_and_integrals_match_the_definition(decay, alarms):
    # Two alarms a tick apart in each episode fix the clock's resolution and the start of the watch.
    anchors = [(episode, "A", 3, start, 0) for episode in (0, 1) for start in (-1, 0)]
    log = pd.DataFrame(alarms + anchors, columns=["episode", "type", "device", "start", "end"])
    log["end"] += log["start"]
    rows, last = list(log.itertuples()), log.groupby("episode")["end"].max()
    ticks = [(e, v, t) for e in (0, 1) for v in NETWORK.devices for t in range(last[e] + 1)]
    for effect, data in zip(NETWORK.types, excitations(log, NETWORK, decay), strict=True):
        raised = sorted((a.episode, a.device, a.start) for a in rows if a.type == effect and a.start >= 0)
        assert data.duration == len(ticks) / 4
        assert data.devices.tolist() == [device for _, device, _ in raised]
        for k, (i, hop) in enumerate(zip(data.causes, data.hops, strict=True)):
            term = (rows, NETWORK.types[i], hop, effect)
            features = dense(data.features)[:, k]
            assert features == pytest.approx([felt(*term, *at, decay) for at in raised], abs=1e-9)
            assert data.totals[k] == pytest.approx(sum(felt(*term, *at, decay) for at in ticks), abs=1e-9)


def test_the_active_kernel_recovers_the_simulators_rates():
    scenario = cm.Scenario.small()
    log, types = cm.record(scenario, cm.policies.random(), 4000).log, scenario.network.types
    data = excitations(log, scenario.network)
    for cause, effect, edge in scenario.graph.edges(data=True):
        rate = fit(data[types.index(effect)]).rates[edge["hop"] * len(types) + types.index(cause)]
        assert rate == pytest.approx(edge["rate"], rel=0.15)
