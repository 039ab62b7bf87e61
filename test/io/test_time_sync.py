import numpy as np
import pytest

from depth_perception.io.time_sync import ApproximateTimeSync


def feed(sync, events):
    """Events are a lead's stamp, or a companion's in a list."""
    pairs = []
    for event in events:
        pairs += (
            sync.add_companion(event[0], event[0])
            if isinstance(event, list)
            else sync.add_lead(event, event)
        )
    return pairs


def test_either_stream_may_come_first_or_late():
    assert feed(ApproximateTimeSync(5), [0, [2], [31], 33, 66, 99, [67], [98]]) == [
        (0, 2),
        (33, 31),
        (66, 67),
        (99, 98),
    ]


def test_a_lead_with_no_companion_goes_alone_and_in_order():
    sync = ApproximateTimeSync(5)
    assert feed(sync, [0, 33, [33], 66]) + sync.flush() == [(0, None), (33, 33), (66, None)]


def test_streams_that_never_pair_give_their_gap():
    sync = ApproximateTimeSync(5 * 10**6, patience_ns=0)
    feed(sync, [[268 * 10**6], 0, 1])
    assert "268 ms apart" in sync.why_unpaired("/a", "/b")


def test_in_a_hurry_leads_stop_waiting_until_companions_are_back():
    sync = ApproximateTimeSync(5, patience_ns=50, hurry=True)
    assert feed(sync, [0, 33, 66, 99]) == [(0, None), (33, None), (66, None), (99, None)]
    assert feed(sync, [[99], 132, [132]]) == [(132, 132)]


def test_time_may_jump_back():
    assert feed(ApproximateTimeSync(5), [900, [950], 0, [0]]) == [(900, None), (0, 0)]


@pytest.mark.full
def test_it_pairs_as_message_filters_does():
    message_filters = pytest.importorskip("message_filters", reason="needs a full ROS")
    from depth_perception.io.messages.standard import header_message, image_message, stamp_ns
    from depth_perception.ros.conversion import to_ros

    random, inputs = (
        np.random.default_rng(0),
        [message_filters.SimpleFilter(), message_filters.SimpleFilter()],
    )
    theirs, ours, sync = [], [], ApproximateTimeSync(10**7)
    message_filters.ApproximateTimeSynchronizer(inputs, 30, 0.01).registerCallback(
        lambda *pair: theirs.append(tuple(map(stamp_ns, pair)))
    )
    for tick in range(1, 500):
        for side in random.permutation(2):
            if random.random() < 0.85:
                stamp = tick * 33_000_000 + int(random.integers(12_000_000))
                inputs[side].signalMessage(
                    to_ros(image_message(header_message(stamp, ""), np.zeros((1, 1), np.uint8)))
                )
                ours += (sync.add_companion if side else sync.add_lead)(stamp, stamp)
    assert [pair for pair in ours if pair[1]] == theirs
    assert len(theirs) > 300


def streams(lead_ms, companion_ms, offset_ms=0, late_ms=0, lost=()):
    """Events of a second and a half, in the order of their arrival."""
    leads = [(t, round(t * 1e6)) for t in np.arange(0, 1500, lead_ms)]
    companions = [
        (t + late_ms, [round((t + offset_ms) * 1e6)])
        for index, t in enumerate(np.arange(0, 1500, companion_ms))
        if index not in lost
    ]
    return [event for _, event in sorted(leads + companions, key=lambda each: each[0])]


@pytest.mark.parametrize("hurry", [False, True])
@pytest.mark.parametrize("late_ms", [-25, -1, 1, 25])
@pytest.mark.parametrize(("rate", "offset_ms"), [(60, 0), (60, -5), (60, 3), (90, 0), (300, 1)])
def test_a_lost_frame_shifts_no_other_pair(rate, offset_ms, late_ms, hurry):
    sync = ApproximateTimeSync(20 * 10**6, 150 * 10**6, hurry)
    events = streams(1000 / rate, 1000 / rate, offset_ms, late_ms, lost=(0, 9, 30, 31))
    pairs = feed(sync, events) + sync.flush()
    assert [index for index, pair in enumerate(pairs) if pair[1] is None] == [0, 9, 30, 31]
    gaps = [companion - lead for lead, companion in pairs if companion is not None]
    np.testing.assert_allclose(gaps, offset_ms * 1e6, atol=1)


@pytest.mark.parametrize("late_ms", [-1, 1, 40])
@pytest.mark.parametrize("slower", [2, 3, 5])
def test_when_colour_slows_depth_keeps_its_pace_and_every_colour_image_is_used(slower, late_ms):
    sync = ApproximateTimeSync(20 * 10**6, 150 * 10**6, hurry=True)
    events = streams(1000 / 30, slower * 1000 / 30, late_ms=late_ms)
    bursts = [feed(sync, [event]) for event in events]
    assert not any(len(burst) > 1 and burst[0][1] is not None for burst in bursts[15:]), (
        "the node would drop the frame with colour"
    )
    assert sum(map(bool, bursts)) >= 38
    paired = [pair for burst in bursts for pair in burst if pair[1] is not None]
    assert all(abs(lead - companion) <= 1 for lead, companion in paired)
    once_paced = {each[0] for each in events if isinstance(each, list) and each[0] > 3e8}
    assert once_paced <= {companion for _, companion in paired}


def test_a_raised_gap_pairs_streams_whose_clocks_differ():
    sync = ApproximateTimeSync(300 * 10**6, 150 * 10**6, hurry=True)
    pairs = feed(sync, streams(1000 / 30, 1000 / 30, offset_ms=-268, late_ms=1))
    assert sum(companion is not None for _, companion in pairs) > 35
