"""The first screen on Debian's LAMMPS, against LAMMPS's own timers."""

import re

from analysed import Analysis
from harness import ROOT, mpirun

# Few and long steps, so that a loaded machine adds little at each exchange.
SLAB = "variable side index 18\nvariable steps index 30\n" + (ROOT / "examples/in.slab").read_text()
MOVE = "displace_atoms all move 20 0 0\nrun 30\n"


def run_lammps(measure, tmp_path, script, *options):
    (tmp_path / "in.slab").write_text(script)
    return measure(*mpirun("openmpi", 2), "lmp", "-in", "in.slab", exact=False,
                   options=("--sample", "1000", *options))


def test_most_atoms_on_one_rank(measure, tmp_path):
    report = run_lammps(measure, tmp_path, SLAB)
    balance = report.json["balance"]
    assert balance["verdict"] == "imbalance" and balance["busiest_rank"] == 0
    assert "PairLJCut::compute" in balance["cause"]
    assert re.search(r"Cause +PairLJCut::compute", report.process.stderr)

    # LAMMPS times the wall, and Stave keeps time off the CPU apart.
    longest = float(re.search(r"(?m)^Pair +\|[^|]+\|[^|]+\| (\S+)", report.process.stdout)[1])
    busiest = report.of_ranks(0).regions
    pair = busiest[balance["cause"]]["inclusive_s"]
    assert pair < 1.1 * longest
    assert pair + busiest.get("(off CPU)", {"exclusive_s": 0})["exclusive_s"] > 0.9 * longest


def test_the_load_moves_to_the_other_rank(measure, tmp_path):
    report = run_lammps(measure, tmp_path, SLAB + MOVE, "--trace")
    balance = report.json["balance"]
    assert balance["verdict"] == "moving_imbalance"
    assert "PairLJCut::compute" in balance["cause"]
    periods = [period for period in balance["periods"]
               if period["to_s"] - period["from_s"] > 0.2 * balance["span_s"]]
    assert [period["rank"] for period in periods] == [0, 1]
    # LAMMPS's timers leave out the set-up of each run, which is uneven too.
    timers = re.findall(r"(?m)^(?:Pair|Neigh|Modify) +\|[^|]+\| (\S+) +\| (\S+)",
                        report.process.stdout)
    excess = sum(float(most) - float(mean) for mean, most in timers)
    assert 0.8 * excess < balance["moving_saving_s"] < 1.6 * excess
    finding = Analysis(report.directory).findings[0]
    # Where the machine slows down between the two halves, the totals are uneven too.
    totals = [each["locations"][0]["computing_s"] for each in report.json["processes"]]
    assert finding["kind"] == "moving_imbalance" or (
        finding["kind"] == "imbalance" and max(totals) > 1.25 * min(totals))
    assert "PairLJCut::compute" in finding["path"][-1]
    assert 0.5 * excess < finding["seconds"] < 1.6 * excess
