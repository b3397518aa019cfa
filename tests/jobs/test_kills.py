from benchmarks import kills


def test_kills_under_mixed_load_lose_nothing_and_leave_nothing_stuck_or_running():
    counts, faults = kills.run(kills=8, seed=0)
    assert faults == []
    assert min(counts["Jobs"], counts["Changes to a name"], counts["Predictions"]) > 1
