"""`stave view` as a server: who may ask, what bad requests get, and the index that it keeps."""

import os
import pty
import random
import resource
import select
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from harness import (BUILD, ENVIRONMENT, SANITIZED_STAVE, STAVE, Report, eventually, execute,
                     mpirun, refusal, started, stave)
from viewer import Server, serving, synthetic


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return synthetic(tmp_path_factory.mktemp("view") / "run", "halo", 4, 4000)


@pytest.fixture(scope="module")
def server(small):
    with serving(small) as started_server:
        yield started_server.load()


def test_it_listens_on_loopback_only_and_says_how_to_get_there(server):
    listening = [line.split()[1] for table in ["tcp", "tcp6"]
                 if (file := Path("/proc/net", table)).exists()
                 for line in file.read_text().splitlines()[1:] if line.split()[3] == "0A"]
    assert [each for each in listening if each.endswith(f":{server.port:04X}")] == [
        f"0100007F:{server.port:04X}"]
    assert f"ssh -N -L {server.port}:127.0.0.1:{server.port} " in server.greeting
    assert socket.gethostname() in server.greeting


def test_nothing_is_served_without_the_token(server, small):
    with serving(small) as other:
        assert len(other.token) == 32 and other.token != server.token
    almost = server.token[:-1] + ("0" if server.token[-1] != "0" else "1")
    for path in ["/", "/api/status", f"/{other.token}/", f"/{almost}/", f"/{server.token[:-1]}/",
                 f"//{server.token}/", f"/?{server.token}"]:
        response = server.request(path)
        assert response.status == 403 and server.token not in response.text


@pytest.mark.parametrize("host, status", [
    ("localhost:8000", 200), ("LOCALHOST", 200), ("[::1]:1", 200), ("other.example", 403),
    ("localhost.other.example", 403), ("127.0.0.1:80@other.example", 403), ("127.0.0.10", 403)])
def test_the_host_header_must_name_this_machine(server, host, status):
    assert server.request(f"/{server.token}/api/status", headers={"Host": host}).status == status


def test_responses_stay_private(server):
    response = server.request(f"/{server.token}/")
    assert response.getheader("Cache-Control") == "no-store"
    assert response.getheader("Referrer-Policy") == "no-referrer"
    assert "frame-ancestors 'none'" in response.getheader("Content-Security-Policy")
    assert not response.getheader("Access-Control-Allow-Origin")


def status_of_raw(server, request):
    with socket.create_connection(("127.0.0.1", server.port), 60) as link:
        link.sendall(request)
        return int(link.makefile("rb").readline().split()[1])


def test_malformed_and_oversized_requests(server):
    root = f"/{server.token}/"
    assert server.request(root, "POST").status == 405
    assert server.request(root, body="x").status == 413
    assert server.request(root + "x" * 20000).status == 414
    assert server.request(root, headers={"Cookie": "x" * 20000}).status in (413, 431)
    assert status_of_raw(server, f"GET {root} HTTP/1.1\r\n\r\n".encode()) == 400
    assert status_of_raw(server, f"GET {root} HTTP/1.1\r\nHost: localhost\r\n"
                                 "Content-Length: -1\r\n\r\n".encode()) == 400
    for path in ["job", "../job", "api/", "api/../../job", "%2e%2e/job", "api/timeline/%ff"]:
        assert server.request(root + path).status == 404
    assert server.ask("status")["analysis"] == "done"


def test_a_silent_client_holds_up_nobody(server):
    with socket.create_connection(("127.0.0.1", server.port)) as link:
        link.sendall(b"GET /")
        assert server.ask("status")["live"] is False


@pytest.mark.parametrize("wrong, said", [
    ({"columns": 0}, "columns must"), ({"columns": "1e3"}, "columns must"),
    ({"until": 0}, "until must"), ({"from": 2**70}, "from must"), ({"from": " 1"}, "from must"),
    ({"locations": "4"}, "from 0 to 3"), ({"locations": "0;1"}, "parted by commas"),
    ({"locations": "0," * 257}, "at most 256"),
    ({"locations": "0," * 200, "columns": 4096}, "locations times columns")])
def test_a_bad_parameter_is_named(server, wrong, said):
    good = {"from": 0, "until": 10**9, "columns": 10, "locations": "0"}
    assert said in server.ask("timeline/rows", 400, **{**good, **wrong})["error"]


def test_random_requests_get_an_answer_or_a_refusal(server):
    chooser = random.Random(1)
    times = [-2**61, -1, 0, 1, *server.whole, server.whole[1] // 2, 2**61 - 1, 2**61]
    choices = {"from": times, "until": times, "time": times, "slack": times[2:],
               "columns": [1, 7, 4096], "location": [0, 3, 3, -1], "locations": ["", "0,3,3"],
               "overview": [0, 1, 4096], "stacks": ["3"], "arrows": [0, 1, 500], "logical": [0, 1],
               "path": [1, 2], "text": ["mpi", "", b"\xff"],
               "ranks": ["1-2", "0", "9-", "0-2147483647"],
               "which": ["next", "previous", "longest"]}
    answered = set()
    for _ in range(400):
        route = chooser.choice("rows steps curves summary moment events find counterpart".split())
        parameters = {name: chooser.choice(values) for name, values in choices.items()
                      if chooser.random() < 0.93}
        if "error" not in server.ask(f"timeline/{route}", (200, 400), **parameters):
            answered.add(route)
    assert len(answered) == 8


def test_only_the_source_files_that_the_run_names_are_served(build, measure, tmp_path):
    (tmp_path / "private").write_text("very private\n")
    source = tmp_path / "main.c"
    source.write_text(f'void f(void);\nint main(void) {{ f(); }}\n#line 1 "{tmp_path}/private"\n'
                      "void f(void) {}\n")
    with serving(measure(build(source, "-g")).directory) as server:
        names = [Path(each["path"]).name for each in server.load().page["sources"]]
        answers = {name: str(server.ask("source", file=file)) for file, name in enumerate(names)}
        assert "int main" in answers["main.c"] and "very private" not in answers["private"]
        for file in [len(names), -1, source]:
            server.ask("source", 400, file=file)


def test_bad_usage(server, small, tmp_path):
    assert f"port {server.port}" in refusal("view", small, "--port", server.port)
    assert "at most 65535" in refusal("view", small, "--port", 70000)
    assert "nothing-here" in refusal("view", tmp_path / "nothing-here")


def test_the_runs_name_stays_text_on_the_terminal(tmp_path):
    with serving(synthetic(tmp_path / "\x1b[31mred", "ring", 2, 100)) as server:
        assert "red" in server.greeting and "\x1b" not in server.greeting


@pytest.fixture
def large(tmp_path):
    """Large enough to keep its index, to share the work, and to be analysed in the background."""
    return synthetic(tmp_path / "run", "nested", 6, 520000)


def kept(directory):
    return {file.name: file.stat().st_ino for file in directory.iterdir()
            if file.suffix == ".index" or "draft" in file.name}


def answers(server):
    return [server.rows(server.whole, 300, arrows=20),
            server.ask("timeline/summary", span=server.whole),
            server.ask("timeline/curves", span=server.whole, columns=1)]


def test_the_index_is_built_once(large):
    with serving(large, program=STAVE) as server:
        first = answers(server.analysed())
        assert server.seconds_by_region(server.whole)["kernel"] == pytest.approx(
            Report(large).regions["kernel"]["exclusive_s"], rel=1e-6)
    files = kept(large)
    assert set(files) == {"view-events.index", "view-analysis.index"}
    with serving(large, program=STAVE) as server:
        assert server.ask("status")["analysis"] == "done"
        assert answers(server.load()) == first
    assert kept(large) == files

    one_cpu = {min(os.sched_getaffinity(0))}
    os.truncate(large / "view-events.index", 100000)
    with serving(large, program=STAVE,
                 preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)) as server:
        assert answers(server.load()) == first


def test_another_tools_trace_is_indexed_alike_in_the_cache(tmp_path):
    run = tmp_path / "run"
    execute(BUILD / "bench" / "stave-synthetic", "--pattern", "halo", "--ranks", 4, "--nodes", 2,
            "--offset-us", 300, "--events", 450000, run)
    stave("convert", run, "--to", "otf2", "-o", tmp_path / "trace")
    files = set((tmp_path / "trace").iterdir())
    shown = []
    for source in [run, tmp_path / "trace"]:
        with serving(source, program=STAVE, env={"XDG_CACHE_HOME": str(tmp_path)}) as server:
            shown.append(server.load().seconds_by_region(server.whole))
    assert shown[1] == pytest.approx(shown[0], abs=1e-4) and shown[0]["compute"] > 1
    assert set((tmp_path / "trace").iterdir()) == files and len(kept(tmp_path / "stave")) == 2


def test_the_calls_still_show_if_the_analysis_fails(large):
    with started(STAVE, "view", large, env={"TMPDIR": str(large / "absent")}) as process:
        server = Server(process).analysed()
        assert server.ask("status")["analysis"] == "failed" and not server.outline["analysed"]
        assert "kernel" in server.seconds_by_region(server.whole)
        process.terminate()
        assert "set TMPDIR" in process.communicate(timeout=60)[1]


def test_a_damaged_index_does_no_harm(tmp_path):
    run = synthetic(tmp_path / "run", "halo", 3, 201000)
    with serving(run) as server:
        server.analysed()
    chooser = random.Random(2)
    for name in kept(run):
        content = bytearray((run / name).read_bytes())
        for _ in range(len(content) // 300):
            content[chooser.randrange(4096, len(content) // 2)] = chooser.randrange(256)
        (run / name).write_bytes(content)
    with serving(run) as server:
        server.outline = server.ask("timeline/outline")
        for width in [10**12, 10**10, 10**9] * 10:
            start = chooser.randrange(server.outline["until"])
            span = start, start + width
            assert len(server.rows(span, 500, stacks=0, arrows=50)) == 3
            server.rows((start // 10**5, span[1] // 10**5), 500, "steps", arrows=50)
            server.ask("timeline/curves", span=span, columns=4096)
            server.ask("timeline/summary", span=span)
            server.ask("timeline/moment", location=0, time=start, slack=10**8)
            server.ask("timeline/find", which="next", text="MPI", time=start)


def test_no_keep_leaves_nothing(large, tmp_path):
    with serving(large, "--no-keep", program=STAVE, env={"XDG_CACHE_HOME": str(tmp_path)}):
        assert not kept(large)
    assert not (tmp_path / "stave").exists()


def test_a_killed_server_leaves_no_draft(large):
    with started(STAVE, "view", large) as process:
        eventually(lambda: kept(large))
        process.kill()
        process.communicate(timeout=60)
    eventually(lambda: not [name for name in kept(large) if "draft" in name])


def test_a_full_disk_is_an_error(large):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (300000, 300000))

    assert "with --no-keep" in refusal("view", large, preexec_fn=limit_files)
    assert not kept(large)


def test_a_terminal_gets_a_progress_bar(tmp_path):
    run = synthetic(tmp_path / "run", "halo", 2, 8000000)
    terminal, its_side = pty.openpty()
    with subprocess.Popen([SANITIZED_STAVE, "view", run, "--no-keep"], env=ENVIRONMENT,
                          stdout=its_side, stderr=its_side) as process:
        # A quick machine would be done before the bar is due.
        while not select.select([terminal], [], [], 0.005)[0] and process.poll() is None:
            process.send_signal(signal.SIGSTOP)
            time.sleep(0.03)
            process.send_signal(signal.SIGCONT)
        shown = os.read(terminal, 100)
        process.kill()
    os.close(terminal)
    os.close(its_side)
    assert shown.startswith(b"\rIndexing the time line [")


def test_a_run_in_progress_is_read_anew_with_the_page(build, tmp_path):
    program = build("watched.c", "-g", compiler="mpicc.openmpi")
    gentle = {"OMPI_MCA_mpi_yield_when_idle": "1", "OMPI_MCA_odls_base_sigkill_timeout": "0"}

    def has(region):
        return server.load().outline and region in server.seconds_by_region(server.whole)

    with started(STAVE, "run", "-o", "run", "--trace", *mpirun("openmpi", 2), program, "moving",
                 cwd=tmp_path, env=gentle) as job:
        try:
            eventually(lambda: list(tmp_path.glob("run/*.stave")) and "MPI_Init" in
                       subprocess.getoutput(f"{STAVE} report {tmp_path}/run"))
            with serving(tmp_path / "run") as server:
                assert "has not ended" in server.greeting and server.ask("status")["live"]
                eventually(lambda: has("early"))
                assert not has("late")
                earlier = server.outline["edition"]
                (tmp_path / "go").touch()
                eventually(lambda: has("late"))
                server.ask("timeline/outline", 409, edition=earlier)
                job.terminate()
                job.communicate(timeout=60)
                assert has("late") and not server.ask("status")["live"]
        finally:
            job.terminate()
