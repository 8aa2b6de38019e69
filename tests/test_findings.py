"""Each kind of finding, on programs that have one thing wrong with them."""

import os
import re

import pytest

from analysed import MACHINE, Analysis
from harness import EXACT, STAVE, Report, execute, line_of, mpirun, started, stave

SOURCE = "ailments.c"
UNIT_S, STEPS = 0.04, 4


@pytest.fixture(scope="module")
def ailing(build, tmp_path_factory):
    program = build(SOURCE, "-fopenmp", compiler="mpicc.openmpi")
    runs = {}

    def run_once(name, ranks=2, options=("--trace",), front=(), status=0):
        key = (name, ranks, options, front)
        if key not in runs:
            directory = tmp_path_factory.mktemp(name) / "run"
            process = stave("run", "-o", directory, *options, *front, *mpirun("openmpi", ranks),
                            "--bind-to", "none", program, name, status=status,
                            env={**EXACT, "OMPI_MCA_odls_base_sigkill_timeout": "0"})
            runs[key] = Analysis(directory)
            runs[key].screen = " ".join(process.stderr.split())
            assert max(map(len, runs[key].text().splitlines())) <= 100
        return runs[key]

    return run_once


def chief(analysis):
    """The one finding that matters. Late wake-ups on a loaded machine may add small ones."""
    first, *others = analysis.findings
    assert all(other["seconds"] < first["seconds"] / 3 for other in others), analysis.text()
    return first


def both(analysis):
    """Choosing ranks makes the findings come from the profile."""
    return analysis, Analysis(analysis.source, "--rank", "0-1")


def units(count):
    """So many in each step. Sleeps last longer on a loaded machine."""
    return pytest.approx(1.15 * count * UNIT_S * STEPS, rel=0.28)


def saving_of(finding):
    return finding["title"][finding["title"].index("would save"):]


def test_a_steady_imbalance(ailing):
    analysis = ailing("steady")
    finding = chief(analysis)
    line = line_of(SOURCE, "void assemble")
    assert re.fullmatch(
        rf"Load imbalance: assemble \({SOURCE}:{line}\) takes [34]\.\d times longer on rank 0; "
        r"rank 1 waits for it in MPI_Allreduce\. Balancing it would save about .* s \(3\d %\)\.",
        finding["title"])
    assert finding["path"] == ["main", "steady", "assemble"] and finding["ranks"] == [0]
    assert finding["file"].endswith(SOURCE) and finding["line"] == line
    assert (finding["saving"], finding["seconds"]) == ("predicted", units(1.5))
    symptom = finding["symptom"]
    assert (symptom["kind"], symptom["ranks"]) == ("wait_at_nxn", [1])
    assert symptom["line"] == line_of(SOURCE, "/* the sum */")
    assert saving_of(finding) in analysis.screen and finding["evidence"][0].replace(
        ":", "", 1) in analysis.screen
    assert "`stave analyze`" in analysis.screen
    assert finding["title"] in analysis.words() and finding["advice"] in analysis.words()


def test_a_profile_gives_an_upper_bound_and_says_what_a_trace_would_add(ailing):
    analysis = ailing("steady", options=())
    finding = chief(analysis)
    assert (finding["path"][-1], finding["ranks"]) == ("assemble", [0])
    assert (finding["saving"], finding["seconds"]) == ("at_most", units(1.5))
    assert "at most" in finding["title"] and saving_of(finding) in analysis.screen
    assert "--trace" in analysis.text()
    assert analysis.efficiency["transfer"] is analysis.json["messages"]["matched"] is None
    assert analysis.json["waits"] == analysis.json["causes"] == analysis.json["critical_path"] == []
    assert finding["seconds"] == Report(analysis.source).json["balance"]["saving_s"]


def test_opposite_imbalances_are_two_findings_in_the_order_of_their_gain(ailing):
    for analysis in both(ailing("opposite")):
        assert [(each["path"][-1], each["ranks"], each["seconds"])
                for each in analysis.findings[:2]] == [("assemble", [0], units(2)),
                                                       ("solve", [1], units(1))]


def test_an_imbalance_that_moves(ailing):
    finding = chief(ailing("moving"))
    assert (finding["kind"], finding["path"][-1]) == ("moving_imbalance", "assemble")
    assert finding["seconds"] == units(1.5)


def test_a_moving_imbalance_at_fences_is_no_pipeline(ailing):
    finding = chief(ailing("moving_at_fences"))
    assert (finding["kind"], finding["seconds"]) == ("moving_imbalance", units(1.5))


def test_a_rank_that_polls_is_waiting_and_not_working(ailing):
    finding = chief(ailing("polling"))
    assert (finding["path"][-1], finding["symptom"]["path"][-1]) == ("assemble", "MPI_Test")
    assert finding["symptom"]["ranks"] == [1] and finding["seconds"] > 0.7 * UNIT_S * STEPS


@pytest.mark.parametrize("name, nature, evidence", [
    ("steady", "unknown", "asleep"), ("more_calls", "more_work", "4.0 times as often"),
    ("more_cpu", "more_work", "CPU time")])
def test_an_imbalance_is_named_only_on_evidence(ailing, name, nature, evidence):
    finding = ailing(name).findings[0]
    assert finding["nature"] == nature and evidence in " ".join(finding["evidence"])


@pytest.mark.parametrize("name, ranks, kind, call, gain", [
    ("pipeline", 3, "serialisation", "MPI_", 4),
    ("late_receiver", 2, "late_receiver", "MPI_Ssend", 2),
    ("wrong_order", 3, "wrong_order", "MPI_Recv", 2),
    ("window_lock", 2, "one_sided_wait", "MPI_Win_", 2)])
def test_ranks_that_take_turns(ailing, name, ranks, kind, call, gain):
    finding = chief(ailing(name, ranks))
    assert finding["kind"] == kind and finding["symptom"]["path"][-1].startswith(call)
    assert 0.45 * gain * UNIT_S * STEPS < finding["seconds"] < 1.3 * gain * UNIT_S * STEPS
    assert finding["file"].endswith(SOURCE)


@pytest.mark.parametrize("name, kind, mark", [
    ("small_messages", "small_messages", "/* small */"),
    ("large_messages", "transfer", "/* large */"), ("collectives", "collectives", "MPI_Alltoall(")])
def test_the_cost_of_communication(ailing, name, kind, mark):
    analysis = ailing(name, 1)
    [finding] = [each for each in analysis.findings if each["kind"] == kind]
    assert finding["line"] == line_of(SOURCE, mark)
    lost = analysis.efficiency["span_s"] - analysis.efficiency["ideal_s"]
    assert 0.5 * lost < finding["seconds"] <= 1.001 * lost


@pytest.mark.parametrize("name, kind, place, gain", [
    ("serial", "serial_part", "assemble", 1.5),
    ("uneven_threads", "thread_imbalance", "solve", 1.5),
    ("contention", "lock_contention", "!$omp critical", 2)])
def test_threads(ailing, name, kind, place, gain):
    for analysis in both(ailing(name, 1)):
        finding = chief(analysis)
        assert (finding["kind"], finding["seconds"]) == (kind, units(gain))
        assert finding["path"][-1].startswith(place) and finding["file"].endswith(SOURCE)
    assert ailing(name, 1).findings[0]["title"] in ailing(name, 1).screen


def test_a_worker_that_sleeps_is_not_said_to_use_the_cpu(build, measure):
    program = build(SOURCE, "-fopenmp", compiler="mpicc.openmpi")
    report = measure(*mpirun("openmpi", 1), program, "uneven_threads", exact=False)
    finding = chief(Analysis(report.directory))
    assert finding["nature"] == "unknown" and "asleep" in " ".join(finding["evidence"])


def test_of_two_jobs_only_the_longer_is_judged(build, measure):
    program = build(SOURCE, "-fopenmp", compiler="mpicc.openmpi")
    job = " ".join([*mpirun("openmpi", 2), str(program), "steady"])
    report = measure("sh", "-c", f"{job} && {job}", options=["--trace"])
    assert chief(Analysis(report.directory))["symptom"]["seconds"] == units(3)


def test_hybrid_efficiencies(ailing):
    """Of 5 units, the threads work 5, 0, 2 and 1, and the ranks are outside MPI for 5 and 2."""
    expected = {"parallel": 0.4, "load_balance": 0.4, "communication": 1, "mpi_load_balance": 0.7,
                "openmp_load_balance": 4 / 7, "additive_process": 0.7,
                "additive_serial_region": 0.9, "additive_openmp_parallel": 0.8}
    efficiency = ailing("hybrid", options=()).efficiency
    assert {key: efficiency[key] for key in expected} == pytest.approx(expected, abs=0.08)


def test_ranks_on_one_cpu_are_told_so_first(ailing):
    one_cpu = ("taskset", "-c", str(min(os.sched_getaffinity(0))))
    analysis = ailing("more_cpu", options=(), front=one_cpu)
    first = analysis.json["findings"][0]
    assert first["kind"] == "binding" and first["ranks"] == [0, 1]
    assert analysis.json["off_cpu"]["descheduled"] > 0.05
    assert analysis.screen.index("descheduled") < analysis.screen.index("computing #")


def test_a_rank_that_shares_its_cpu_is_not_said_to_have_more_work(build, tmp_path):
    first, last = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
    program = build(SOURCE, "-fopenmp", compiler="mpicc.openmpi")
    hog = ("taskset", "-c", first, "sh", "-c", "while :; do :; done")
    with started(*hog), started(*hog):
        stave("run", "-o", tmp_path / "run", "mpirun.openmpi", "--bind-to", "none",
              "-n", "1", "taskset", "-c", first, program, "same_cpu", ":",
              "-n", "1", "taskset", "-c", last, program, "same_cpu")
    analysis = Analysis(tmp_path / "run")
    assert analysis.json["findings"][0]["kind"] in MACHINE
    assert 0 in analysis.json["findings"][0]["ranks"]
    assert "imbalance" not in analysis.kinds


def test_sleep_is_not_descheduling(ailing):
    off_cpu = ailing("healthy").json["off_cpu"]
    assert off_cpu["other"] > 0.7 and off_cpu["descheduled"] < 0.25


def test_a_healthy_run(ailing):
    analysis = ailing("healthy")
    assert not analysis.findings and "No significant load imbalance" in analysis.screen
    assert ("Nothing significant" in analysis.text()) == (not analysis.json["findings"])


def test_an_unmatched_message_withholds_the_all_clear(ailing):
    analysis = ailing("lost_message")
    assert analysis.json["messages"]["unmatched"] == 1
    assert analysis.json["verdict"] != "nothing_significant"
    assert "nothing significant" not in analysis.words().lower()
    assert "1 unmatched send" in analysis.words() and "1 unmatched send" in analysis.screen


def test_a_deadlock_is_no_cost_of_communicating(ailing, tmp_path):
    analysis, from_profile = both(ailing("deadlock", status=None))
    assert from_profile.kinds == ["standstill"]
    finding = chief(analysis)
    assert (finding["kind"], finding["ranks"]) == ("standstill", [0, 1])
    assert finding["line"] == line_of(SOURCE, "/* for ever */") and finding["seconds"] > 0.9
    stave("convert", analysis.source, "--to", "otf2", "-o", tmp_path / "otf2")
    assert Analysis(tmp_path / "otf2").kinds == ["standstill"]
    before = Analysis(analysis.source, *re.search(r"--until \S+(?=`)", analysis.words())[0].split())
    assert not before.findings and before.efficiency["span_s"] == units(4)


def test_a_rank_that_was_not_measured_withholds_the_all_clear(build, tmp_path):
    program = build(SOURCE, "-fopenmp", compiler="mpicc.openmpi")
    execute(*mpirun("openmpi", 1), STAVE, "run", "--trace", "-o", tmp_path / "run", program,
            "healthy", ":", "-n", "1", program, "healthy")
    analysis = Analysis(tmp_path / "run")
    assert analysis.json["missing_ranks"] == 1 and "rank 0: only these" in analysis.words()
    assert analysis.json["verdict"] != "nothing_significant"


def test_a_killed_run(ailing):
    analysis = ailing("killed", status=None)
    assert not analysis.json["run"]["complete"] and "The run is incomplete" in analysis.words()
    assert [each["path"][-1] for each in analysis.findings
            if each["kind"] != "standstill"] == ["assemble"]
    assert analysis.findings[analysis.kinds.index("imbalance")]["symptom"]["ranks"] == [1]
    assert analysis.seconds("waits", "steady", rank=1) == units(3)


@pytest.mark.parametrize("options", [(), ("--trace",)])
def test_a_region_or_an_interval_is_judged_by_itself(ailing, options):
    whole = ailing("two_phases", options=options)
    start, end = whole.json["scope"]["from_s"], whole.json["scope"]["until_s"]
    middle = (start + end) / 2
    assert whole.efficiency["load_balance"] == pytest.approx(13 / 16, abs=0.05)
    for even, uneven in [(("--region", "even"), ("--region", "unev*")),
                         (("--until", middle), ("--from", middle))]:
        first, second = Analysis(whole.source, *even), Analysis(whole.source, *uneven)
        assert first.efficiency["load_balance"] > 0.9 and not first.findings
        assert second.efficiency["load_balance"] == pytest.approx(5 / 8, abs=0.07)
        assert second.efficiency["span_s"] == pytest.approx((end - start) / 2, rel=0.1)
        assert second.kinds == ["imbalance"] and second.findings[0]["seconds"] == units(0.75)
        assert (second.efficiency["transfer"] is None) == (not options)


def test_report_and_analyze_agree(ailing):
    analysis = ailing("steady")
    for ranks in ["0-1", "1"]:
        balance = Report(analysis.source, "--rank", ranks).json["balance"]
        efficiency = Analysis(analysis.source, "--rank", ranks).efficiency
        for key in ["parallel", "load_balance", "communication", "span_s"]:
            assert efficiency[key] == pytest.approx(balance[key])
    summary = " ".join(stave("report", analysis.source, "--view", "summary").stdout.split())
    assert analysis.screen.startswith(summary)


def test_start_up_counts_only_on_request(ailing):
    analysis = ailing("healthy")
    whole = Analysis(analysis.source, "--with-startup").efficiency
    assert whole["span_s"] > analysis.efficiency["span_s"]
    assert whole["parallel"] < analysis.efficiency["parallel"]
