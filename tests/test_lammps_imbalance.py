"""The first screen on Debian's LAMMPS, against LAMMPS's own timers."""

import re

import pytest

from harness import mpirun

SLAB = """
units lj
atom_style atomic
processors 2 1 1
lattice fcc 0.8442
region box block 0 40 0 10 0 10
create_box 1 box
region slab block 1 22 INF INF INF INF
create_atoms 1 region slab
mass 1 1.0
velocity all create 0.1 87287 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
fix 1 all nve
run 150
"""
MOVE = "displace_atoms all move 20 0 0\nrun 150\n"


def run_lammps(measure, tmp_path, script):
    (tmp_path / "in.slab").write_text(script)
    return measure(*mpirun("openmpi", 2), "lmp", "-in", "in.slab", exact=False,
                   options=("--sample", "1000"))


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
    assert pair + busiest["(off CPU)"]["exclusive_s"] > 0.9 * longest


def test_the_load_moves_to_the_other_rank(measure, tmp_path):
    balance = run_lammps(measure, tmp_path, SLAB + MOVE).json["balance"]
    assert balance["verdict"] == "moving_imbalance"
    assert "PairLJCut::compute" in balance["cause"]
    periods = [period for period in balance["periods"]
               if period["to_s"] - period["from_s"] > 0.2 * balance["span_s"]]
    assert [period["rank"] for period in periods] == [0, 1]
    assert balance["moving_saving_s"] == pytest.approx(0.4 * balance["span_s"], rel=0.35)
