"""One time line for nodes whose clocks disagree."""

import collections
import json
import math
import random
import re

import otf2
import pytest

from analysed import Analysis
from dump import DUMP, events
from harness import BUILD, SANITIZED_STAVE, STAVE, execute, mpirun, stave
from otf2_reading import Trace
from scripted import (ALLREDUCE, START, Simulation, bcast, random_program, recv, send, sendrecv,
                      work)

LATENCY = 2000


def skewed(offset, drift=0.0):
    return lambda time: time + offset + drift * (time - START)


def skews(seed, count):
    """Up to 5 ms and 50 ppm, which the second clock has."""
    chooser = random.Random(seed)
    others = [skewed(chooser.uniform(-5e6, 5e6), chooser.uniform(-50e-6, 50e-6))
              for _ in range(count - 2)]
    return [int, skewed(5e6, 50e-6), *others]


def converted(source, output, *options):
    execute(SANITIZED_STAVE, "convert", source, "--to", "otf2", "-o", output, *options)
    return Trace(output)


def times_of(trace):
    return [event.time for event in trace.records("Enter", "Leave")]


def worst_error(trace, truth):
    """In nanoseconds, after the shift that all have in common."""
    errors = [a - b for a, b in zip(times_of(trace), times_of(truth), strict=True)]
    return (max(errors) - min(errors)) / 2


def violations(trace):
    """Of messages and collectives, which must all be on the world's communicator."""
    sent, received = collections.defaultdict(list), collections.defaultdict(list)
    meetings = collections.defaultdict(list)
    for rank, _ in trace.events:
        for event in trace.records("MpiSend", "MpiIsend", rank=rank):
            sent[rank, event.receiver, event.msg_tag].append(event.time)
        for event in trace.records("MpiRecv", "MpiIrecv", rank=rank):
            received[event.sender, rank, event.msg_tag].append(event.time)
        for number, (begin, end) in enumerate(zip(trace.records("MpiCollectiveBegin", rank=rank),
                                                  trace.records("MpiCollectiveEnd", rank=rank))):
            meetings[number].append((begin.time, end))
    count = sum(arrival < start for channel in sent
                for start, arrival in zip(sent[channel], received[channel]))
    for members in meetings.values():
        barrier = members[0][1].collective_op == otf2.CollectiveOp.BARRIER
        begins = [time for time, end in members if end.size_sent or barrier]
        count += any(end.time < max(begins) for _, end in members if end.size_received or barrier)
    return count


def corrections(analysis):
    return [problem["message"] for problem in analysis.json["problems"]
            if problem["kind"] == "clocks_corrected"]


def generate(directory, pattern, *options):
    execute(BUILD / "bench" / "stave-synthetic", "--pattern", pattern, "--ranks", 8, "--nodes", 4,
            "--events", 4000, "--work-us", 50_000, *options, directory)
    return directory


SKEW = ("--offset-us", 5000, "--drift-ppm", 50)


@pytest.fixture(scope="module")
def halo(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("halo") / "run", "halo", *SKEW)


@pytest.mark.parametrize("pattern", ["halo", "imbalance", "nested", "ring", "chain"])
def test_offsets_and_drifts_are_found_to_within_the_latency(tmp_path, pattern):
    truth = converted(generate(tmp_path / "true", pattern), tmp_path / "true.otf2")
    run = generate(tmp_path / "run", pattern, *SKEW)
    kept = converted(run, tmp_path / "kept", "--keep-clocks")
    assert worst_error(kept, truth) > 2e6
    repaired = converted(run, tmp_path / "repaired")
    assert not violations(repaired)
    # A collective takes 5 us. Round a ring, bounds come from one side, and their errors add up.
    assert worst_error(repaired, truth) < {"halo": LATENCY, "chain": LATENCY,
                                           "ring": 4 * LATENCY}.get(pattern, 5000)


def test_the_report_says_what_was_corrected(halo):
    analysis = Analysis(halo)
    [message] = corrections(analysis)
    assert "offsets of up to 5 ms (rank 2)" in message
    assert 48 <= int(re.search(r"drifts of up to (\d+) ppm", message)[1]) <= 52
    assert analysis.json["clock_violations"] == 0
    assert message in analysis.words()
    assert message in " ".join(stave("report", halo).stdout.split())
    kept = Analysis(halo, "--keep-clocks")
    assert not corrections(kept) and kept.json["clock_violations"] > 0


def test_the_reading_api_gives_corrected_times(halo):
    waiting = collections.Counter()
    for event in events(halo):
        if event["is"] == "send":
            waiting[event["location"], event["peer"]] += 1
        elif event["is"] == "receive":
            waiting[event["peer"], event["location"]] -= 1
            assert waiting[event["peer"], event["location"]] >= 0
    assert len(waiting) == 16


def test_only_a_run_of_several_nodes_needs_scratch_space_to_be_read(tmp_path):
    for nodes, status in (1, 0), (2, 2):
        run = tmp_path / f"run{nodes}"
        execute(BUILD / "bench" / "stave-synthetic", "--nodes", nodes, "--events", 300_000, run)
        # The library gives up what the failed call had allocated.
        env = {"TMPDIR": str(tmp_path / "none"), "LSAN_OPTIONS": "detect_leaks=0"}
        process = execute(DUMP, run, "events", 0, 0, 1e-6, env=env, status=status)
    assert process.stderr.startswith("dump: cannot keep scratch data")


def test_clocks_that_agree_are_left_alone(tmp_path):
    run = generate(tmp_path / "run", "halo", "--offset-us", 1)
    assert not corrections(Analysis(run))
    assert times_of(converted(run, tmp_path / "a")) == times_of(
        converted(run, tmp_path / "b", "--keep-clocks"))


def test_a_cut_is_made_on_the_corrected_time_line(halo, tmp_path):
    whole = converted(halo, tmp_path / "whole")
    part = converted(halo, tmp_path / "part", "--from", "303ms", "--until", "606ms")
    inside = [[time for time in times_of(trace) if 303e6 < time < 606e6] for trace in (whole, part)]
    assert inside[0] == inside[1] != []


@pytest.mark.parametrize("seed", [0, 1, 4])
def test_random_programs_get_their_true_times_back(tmp_path, seed):
    simulation = Simulation(random_program(seed, ranks=2 + seed, rounds=100))
    truth = converted(simulation.write(tmp_path / "true"), tmp_path / "a")
    repaired = converted(simulation.write(tmp_path / "run", skews(seed, 2 + seed)), tmp_path / "b")
    assert not violations(repaired)
    assert worst_error(repaired, truth) < LATENCY


def wandering(seed):
    """A clock that no straight line corrects."""
    chooser = random.Random(seed)
    offset, period = chooser.uniform(-5e6, 5e6), chooser.uniform(1e6, 4e6)
    return lambda time: time + offset + 30_000 * math.sin(time / period)


@pytest.mark.parametrize("seed", [0, 1, 4])
def test_what_no_line_corrects_is_mended_message_by_message(tmp_path, seed):
    simulation = Simulation(random_program(seed, ranks=2 + seed, rounds=100))
    source = simulation.write(tmp_path / "run", [wandering(10 * seed + k) for k in range(2 + seed)])
    analysis = Analysis(source)
    assert "still came too early" in corrections(analysis)[0]
    assert analysis.json["clock_violations"] == 0
    repaired = converted(source, tmp_path / "b")
    assert not violations(repaired)
    assert worst_error(repaired, converted(simulation.write(tmp_path / "true"),
                                           tmp_path / "a")) < 150_000


@pytest.mark.parametrize("program", [
    [[work(10_000), send(1)] * 20, [recv(0), work(5000)] * 20],
    [[work(10_000), bcast(0)] * 20] * 3,
    [[send(1), recv(1)], [recv(0), send(0)], [work(1)]],
    [[sendrecv(1, 1)] * 5, [sendrecv(0, 0)] * 5, [sendrecv(3, 3)] * 5, [sendrecv(2, 2)] * 5],
], ids=["one way", "broadcasts", "a silent node", "two islands"])
def test_little_evidence_still_gives_an_order(tmp_path, program):
    source = Simulation(program).write(tmp_path / "run",
                                       [skewed(-5e6 * rank) for rank in range(len(program))])
    assert violations(Trace(source))
    assert not violations(converted(source, tmp_path / "repaired"))


def test_a_clock_that_is_set_while_the_program_runs(tmp_path):
    program = [[work(100_000), ALLREDUCE] * 100] * 3
    clocks = [int, int, lambda time: time + 1e6 * (time > START + 5e6)]
    source = Simulation(program).write(tmp_path / "run", clocks)
    assert not violations(converted(source, tmp_path / "repaired"))


def test_several_analysers_correct_alike(tmp_path):
    source = Simulation(random_program(1, rounds=100)).write(
        tmp_path / "run", [wandering(rank) for rank in range(5)])
    words = [STAVE, "analyze", source, "--view", "steps", "--format", "json"]
    execute(*mpirun("mpich", 3), *words, "-o", tmp_path / "shared.json")
    assert json.loads((tmp_path / "shared.json").read_text()) == json.loads(execute(*words).stdout)


def spread_over_nodes(source, directory, clocks):
    """Copies a trace, with each rank on a node of its own."""
    with otf2.reader.open(str(source)) as reader:
        definitions = reader.definitions
        for rank, group in enumerate(definitions.location_groups):
            # The setter of python3-otf2 fails for a definition that is in use.
            group._system_tree_parent = definitions.system_tree_node(
                f"node{rank}", class_name="node", parent=group.system_tree_parent.parent)
        events = list(reader.events)
        with otf2.writer.open(str(directory), definitions=definitions) as archive:
            for location, event in events:
                event.time = round(clocks[location._ref & 0xffffffff](event.time + START))
                archive.event_writer_from_location(location)(event)
    return directory / "traces.otf2"


def test_a_real_run_on_skewed_clocks(build, measure, tmp_path):
    program = build("paced.c", "-fopenmp", compiler="mpicc.openmpi")
    report = measure(*mpirun("openmpi", 3), program, "exchange", options=["--trace"])
    truth = converted(report.directory, tmp_path / "true")
    source = spread_over_nodes(truth.anchor, tmp_path / "run", skews(1, 3))
    assert violations(Trace(source))
    repaired = converted(source, tmp_path / "repaired")
    assert not violations(repaired)
    assert worst_error(repaired, truth) < 100_000


def test_threads_follow_their_master_when_it_is_moved(build, measure, tmp_path):
    program = build("paced.c", "-fopenmp", compiler="mpicc.openmpi")
    report = measure(*mpirun("openmpi", 2), program, "hybrid", options=["--trace"])
    truth = converted(report.directory, tmp_path / "true")
    ends = [event.time + START for event in truth.records("MpiCollectiveEnd")]
    first, length = min(ends), max(ends) - min(ends)
    clocks = [int, lambda time: time + length / 10 * math.sin(6 * (time - first) / length)]
    source = spread_over_nodes(truth.anchor, tmp_path / "run", clocks)
    assert "still came too early" in corrections(Analysis(source))[0]
    repaired = converted(source, tmp_path / "repaired")
    assert not violations(repaired)
    for rank in 0, 1:
        times = [[event.time for event in repaired.records(kind, rank=rank, thread=thread)]
                 for kind, thread in [("ThreadFork", 0), ("ThreadTeamBegin", 1),
                                      ("ThreadTeamEnd", 1), ("ThreadJoin", 0)]]
        assert len(times[0]) == 20
        assert all(list(team) == sorted(team) for team in zip(*times, strict=True))
