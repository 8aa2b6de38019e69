"""Reads all of a trace's diagnosis, by way of tests/diagnose.c."""

import collections

from harness import BUILD, SANITIZED_BUILD, execute, mpirun

DIAGNOSE = BUILD / "tools" / "diagnose"
SANITIZED_DIAGNOSE = SANITIZED_BUILD / "tools" / "diagnose"
RULES = ["auto", "full", "scalasca"]

Wait = collections.namedtuple("Wait", "metric path rank thread start end cause cause_thread")
Blame = collections.namedtuple("Blame", "metric path rank thread wait_path short_term long_term")
Segment = collections.namedtuple("Segment", "rank thread start end")


class Diagnosis:
    """`cells` goes from (metric, path, rank, thread) to a value that includes the metric's parts.

    Times of waits and segments are picoseconds, as is `interval`.
    """

    def __init__(self, run, interval=(0, 0), region=None, analysers=1, mpi="openmpi",
                 program=DIAGNOSE, rules="auto"):
        launcher = mpirun(mpi, analysers) if analysers > 1 else []
        self.text = execute(*launcher, program, run, *interval, RULES.index(rules),
                            *filter(None, [region])).stdout
        self.cells = collections.defaultdict(float)
        self.counts, self.parents, self.waits, self.blames, self.segments = {}, {}, [], [], []
        for line in self.text.splitlines():
            record, *fields = line.split("\t")
            getattr(self, f"_read_{record}")(*fields)

    def _read_part(self, metric, parent):
        self.parents[metric] = parent

    def _read_count(self, name, count):
        self.counts[name] = int(count)

    def _read_cell(self, metric, path, rank, thread, value):
        while metric:
            self.cells[metric, path, int(rank), int(thread)] += float(value)
            metric = self.parents.get(metric)

    def _read_blame(self, metric, path, rank, thread, wait_path, *costs):
        self.blames.append(Blame(metric, path, int(rank), int(thread), wait_path,
                                 *map(float, costs)))

    def _read_wait(self, metric, path, *numbers):
        self.waits.append(Wait(metric, path, *map(int, numbers)))

    def _read_segment(self, *numbers):
        self.segments.append(Segment(*map(int, numbers)))

    def total(self, metric, region=None, rank=None, thread=None):
        """Over the paths through `region`. A metric that ends in * is a prefix."""
        return sum(value for (name, path, *place), value in self.cells.items()
                   if (name.startswith(metric[:-1]) if metric[-1] == "*" else name == metric)
                   and (region is None or region in path.split(";"))
                   and rank in (None, place[0]) and thread in (None, place[1]))

    def faults(self):
        return {name: count for name, count in self.counts.items()
                if count and name not in ("messages", "collectives")}
