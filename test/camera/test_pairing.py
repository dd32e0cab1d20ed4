import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smtl_perception.camera.pairing import SLOP_S, WAIT_S, Pairer

quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)


def stream(count, *, rate_hz=30, first_stamp_s=100.0, first_arrival_s=0.0):
    return [(first_arrival_s + index / rate_hz, first_stamp_s + index / rate_hz) for index in range(count)]


def run(colours, depths, **options):
    """Feed (arrival, stamp) lists as the node would. Return each colour index's depth index and delay."""
    pairer, released = Pairer(**options), []
    events = [(arrival, 0, index, stamp) for index, (arrival, stamp) in enumerate(colours)]
    events += [(arrival, 1, index, stamp) for index, (arrival, stamp) in enumerate(depths)]
    for arrival, is_depth, index, stamp in [*sorted(events), (1e9, None, None, None)]:
        while (deadline := pairer.deadline_s) is not None and deadline <= arrival:
            released += [(pair, deadline) for pair in pairer.poll(deadline)]
        if index is not None:
            add = pairer.add_depth if is_depth else pairer.add_colour
            released += [(pair, arrival) for pair in add(index, stamp, arrival)]
    order = [pair.colour for pair, _ in released]
    assert order == sorted(set(order)), "each colour message goes at most once, in order"
    return {pair.colour: pair.depth for pair, _ in released}, [
        at - colours[p.colour][0] for p, at in released
    ]


@pytest.mark.parametrize("rate_hz", [1, 30, 90])
@pytest.mark.parametrize("depth_delay_s", [-0.1, -0.002, 0.002, 0.1])
def test_equal_stamps_pair_as_soon_as_both_are_there(rate_hz, depth_delay_s):
    pairs, delays = run(
        stream(20, rate_hz=rate_hz), stream(20, rate_hz=rate_hz, first_arrival_s=depth_delay_s)
    )
    assert pairs == {index: index for index in range(20)}
    assert max(delays) == pytest.approx(max(depth_delay_s, 0), abs=1e-9)


@quick
@given(offset_s=st.floats(-0.016, 0.016), depth_delay_s=st.floats(-0.2, 0.2))
def test_free_running_streams_pair_with_the_nearest(offset_s, depth_delay_s):
    pairs, _ = run(stream(20), stream(20, first_stamp_s=100 + offset_s, first_arrival_s=depth_delay_s))
    assert pairs == {index: index for index in range(20)}


@pytest.mark.parametrize(
    "depths",
    [[], stream(10), stream(60, first_stamp_s=50), stream(60, first_stamp_s=500)],
    ids=["never", "stops", "clock behind", "clock ahead"],
)
def test_colour_goes_on_alone_without_lagging(depths):
    pairs, delays = run(stream(60), depths)
    assert [pairs[index] for index in range(10, 60)] == [None] * 50
    assert max(delays) <= WAIT_S + 1e-9
    assert max(delays[20:]) < 0.011


def test_depth_that_returns_is_used_again():
    pairs, _ = run(stream(60), stream(60, first_arrival_s=0.05)[30:])
    assert all(pairs[index] == index - 30 for index in range(32, 60))


def test_one_lost_depth_image_costs_one_pair():
    depths = stream(10, first_arrival_s=0.005)
    pairs, delays = run(stream(10), depths[:4] + depths[5:])
    assert [index for index, depth in pairs.items() if depth is None] == [4]
    assert max(delays) < 0.04


@pytest.mark.parametrize("depth_delay_s", [-0.005, 0.005])
def test_a_looping_bag_pairs_within_each_pass(depth_delay_s):
    colours = stream(45) + stream(45, first_arrival_s=1.6)
    pairs, _ = run(colours, [(arrival + depth_delay_s, stamp) for arrival, stamp in colours])
    assert pairs == {index: index for index in range(90)}


@pytest.mark.parametrize("depth_delay_s", [-0.005, 0.005])
def test_a_short_loop_costs_only_its_first_frame(depth_delay_s):
    colours = stream(10) + stream(10, first_arrival_s=0.4)
    pairs, _ = run(colours, [(arrival + depth_delay_s, stamp) for arrival, stamp in colours])
    assert pairs == {index: index for index in range(20) if index != 10}


def test_one_late_frame_is_dropped_live_and_kept_in_a_recording():
    colours = stream(10)
    colours[5] = (colours[5][0], 99.9)
    assert run(colours, stream(10))[0] == {index: index for index in range(10) if index != 5}
    assert len(run(colours, stream(10), recorded=True)[0]) == 10


@pytest.mark.parametrize("depth_delay_s", [-0.005, 0.005])
def test_frozen_stamps_pair_by_arrival_and_never_reuse_depth(depth_delay_s):
    colours = [(arrival, 0.0) for arrival, _ in stream(20)]
    pairs, _ = run(colours, [(arrival + depth_delay_s, 0.0) for arrival, _ in colours[:10]])
    assert pairs == {index: index if index < 10 else None for index in range(20)}


any_stream = st.lists(st.tuples(st.floats(0, 2), st.integers(0, 300).map(lambda n: n / 100)), max_size=25)


@quick
@given(colours=any_stream.map(sorted), depths=any_stream, recorded=st.booleans())
def test_whatever_comes_pairs_are_close_and_prompt(colours, depths, recorded):
    pairs, delays = run(colours, depths, recorded=recorded)
    assert all(
        depth is None or abs(colours[at][1] - depths[depth][1]) <= SLOP_S for at, depth in pairs.items()
    )
    assert all(delay <= WAIT_S + 1e-9 for delay in delays)
    assert not recorded or len(pairs) == len(colours)


@pytest.mark.parametrize("depth_delay_s", [-0.04, 0.0, 0.04])
def test_a_real_kinects_stamps_all_pair(real_data, depth_delay_s):
    colour, depth = (
        sorted(float(file.stem) for file in (real_data / "tum_fr1_rpy" / name).iterdir())
        for name in ("rgb", "depth")
    )
    arrivals = [
        [(stamp - colour[0] + delay, stamp) for stamp in s]
        for s, delay in ((colour, 0), (depth, depth_delay_s))
    ]
    assert run(*arrivals)[0] == {index: index for index in range(90)}


def test_depth_that_is_asked_for_later_holds_no_colour_back_until_it_comes():
    pairer = Pairer(wait_s=0)
    assert pairer.add_colour("first", 1.0, 0.0) == [("first", None)]
    pairer.set_wait(WAIT_S)
    pairer.add_colour("second", 1.1, 0.1)
    assert pairer.poll(0.12) == [("second", None)]
    pairer.add_depth("late", 1.1, 0.15)
    pairer.add_colour("third", 1.2, 0.2)
    assert pairer.add_depth("depth", 1.2, 0.3) == [("third", "depth")]
