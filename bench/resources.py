"""The cost of counting memory and I/O."""

from bench.measure import Bench, show_excess


def build(bench: Bench) -> str:
    return bench.build("resources", "resources.c", "gcc", "-D_GNU_SOURCE", "-pthread")


def memory(bench: Bench) -> None:
    """What --memory adds to a malloc and its free"""
    program = build(bench)
    for shape, label in (("pair", "64 bytes"), ("mix", "8 bytes to 16 KiB, 4,096 live"),
                         ("threads", "the same on two threads")):
        show_excess(label, *bench.paired([*bench.measured("--memory"), program, shape]), "ns", 60)
    show_excess("  64 bytes, --memory-exact",
                *bench.paired([*bench.measured("--memory-exact"), program, "pair"]), "ns")
    show_excess("  64 bytes, without --memory",
                *bench.paired([*bench.measured(), program, "pair"]), "ns")


def io(bench: Bench) -> None:
    """What --io adds to a call"""
    program = build(bench)
    for shape in "write", "fwrite":
        show_excess(f"{shape} of 64 bytes",
                    *bench.paired([*bench.measured("--io"), program, shape]), "ns", 100)
    show_excess("  write, with --trace",
                *bench.paired([*bench.measured("--io", "--trace"), program, "write"]), "ns")
    (bench.scratch / "link").symlink_to("opened")
    for label, path in (("absolute", str(bench.scratch / "opened")), ("relative", "opened"),
                        ("new, or through a link", "link")):
        show_excess(f"open and close: {label}",
                    *bench.paired([*bench.measured("--io"), program, "open", path]), "ns", 200)
    show_excess("  fwrite, without --io",
                *bench.paired([*bench.measured(), program, "fwrite"]), "ns")
