"""The summary names the cause before the symptom, for patterns that uneven.c plants."""

import re

import pytest

from harness import line_of, mpirun


@pytest.fixture
def run(build, measure_once):
    def run_pattern(pattern, ranks=2):
        program = build("uneven.c", compiler="mpicc.openmpi")
        report = measure_once(*mpirun("openmpi", ranks), program, pattern)
        assert max(map(len, report.process.stderr.splitlines())) <= 100
        assert len(report.process.stderr.splitlines()) <= 24
        return report, " ".join(report.process.stderr.split())

    return run_pattern


def test_a_steady_imbalance(run):
    report, screen = run("steady")
    assert re.search(
        r"uneven steady: 2 ranks on 1 node, complete.*Load imbalance: rank 1 computes .* as rank 0"
        rf".*Cause extra_work \(uneven.c:{line_of('uneven.c', 'void extra_work')}\).*"
        r"Symptom rank 0 waits .* in MPI_Barrier, under synchronise.*always rank 1"
        r".*Efficiency .*More: stave report run$", screen), screen
    balance = report.json["balance"]
    assert (balance["verdict"], balance["busiest_rank"]) == ("imbalance", 1)
    # The sleeps may have lasted longer than planted, so the rows serve as the truth.
    work = [sum(rank.regions[name]["inclusive_s"] for name in ["common_work", "extra_work"]
                if name in rank.regions) for rank in report.by_rank]
    assert work[0] >= 0.119 and work[1] >= 0.719
    assert balance["saving_s"] == pytest.approx((work[1] - work[0]) / 2, rel=0.1)
    assert balance["load_balance"] == pytest.approx(sum(work) / 2 / work[1], rel=0.1)
    assert balance["parallel"] == pytest.approx(balance["load_balance"] * balance["communication"])
    [phase] = report.json["phases"]
    assert phase["busiest_rank"] == 1
    assert phase["load_balance"] == pytest.approx(balance["load_balance"], rel=0.1)


def test_the_report_starts_with_the_same_screen(run):
    report, screen = run("steady")
    assert " ".join(report.text().split()).startswith(screen.split(" More: ")[0])


def test_sleep_is_time_off_the_cpu(run):
    report, screen = run("steady")
    busy = report.json["processes"][1]["locations"][0]
    assert 0.5 < busy["off_cpu_s"] <= busy["computing_s"] + busy["mpi_s"]
    assert "off the CPU" in screen


def test_an_imbalance_that_moves_hides_in_the_totals(run):
    report, screen = run("moving")
    balance = report.json["balance"]
    assert balance["verdict"] == "moving_imbalance" and balance["load_balance"] > 0.85
    assert 0.2 < balance["moving_saving_s"] < 0.55 * balance["span_s"]
    periods = balance["periods"]
    assert [period["rank"] for period in periods if period["to_s"] - period["from_s"] > 0.1] == [
        0, 1]
    assert "moves between ranks" in screen and "then rank 1" in screen


def test_an_even_load_raises_no_alarm(run):
    report, screen = run("even")
    assert report.json["balance"]["verdict"] == "healthy"
    assert "No significant load imbalance" in screen and "Cause" not in screen


def test_many_ranks_are_grouped(run):
    report, screen = run("steady", ranks=10)
    bars = re.findall(r"^  (ranks? \S+) +[#.]{25} ", report.process.stderr, re.M)
    assert bars == ["rank 9", "ranks 0-8"]
    assert report.json["balance"]["busiest_rank"] == 9
