"""Dumps of real processes, opened in the real dotnet-dump."""

import json
import re
import shutil

import pytest

from harness import ANY, DOTNET_MAJOR
from hoard import Hoard, memory_limit
from real_programs import need_ptrace


def dump(box, host, *flags, **options):
    return box.selftrace("dump", "collect", "-p", host.pid, *flags, **options).stderr


def refusal(box, host, *flags, **options):
    said = dump(box, host, *flags, status=1, **options)
    assert not [*box.path.glob("core_*"), *box.path.glob("*.part")]
    host.check_alive()
    return said


def in_own_mounts(box, setup):
    """The start of a command line that runs the rest after `setup`, in a mount namespace."""
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-ec", f'{setup}; exec "$@"', "sh"]
    if box.run([*prefix, "true"], status=ANY).status != 0:
        pytest.skip("needs unprivileged user and mount namespaces")
    return prefix


@pytest.fixture(scope="module", autouse=True)
def ptrace_is_allowed():
    need_ptrace()


@pytest.fixture(scope="module")
def host(module_box):
    return Hoard(module_box, invoices=4321, megabytes=30)


@pytest.mark.parametrize("kind", ["Full", "heap", "MINI", "Triage"])
def test_dotnet_dump_reads_each_type_and_the_size_was_foreseen(module_box, host, kind):
    file = module_box.path / "100%p of it.dmp"
    said = dump(module_box, host, "--type", kind, "--output", file.name)
    foreseen = float(re.search(r"Scenarios to write a \w+ dump of about ([\d.]+) MB", said)[1])
    assert foreseen * 1e6 == pytest.approx(file.stat().st_size, rel=0.15, abs=3e6)
    assert file.stat().st_mode & 0o077 == 0

    has_heap = kind in ("Full", "heap")
    commands = ["clrstack", *["dumpheap -stat"] * has_heap, "exit"]
    flags = [word for command in commands for word in ("-c", command)]
    shown = module_box.dotnet_tool("dotnet-dump", "analyze", file, *flags).stdout
    assert "Scenarios.Hoard.Run" in shown
    assert not has_heap or re.search(r" 4,321 +138,272 Scenarios.Hoard\+Invoice\n", shown)
    file.unlink()


def test_a_traced_process_is_dumped_in_full_by_default_with_a_report_and_a_log(box):
    host = Hoard(box, env=box.preload())
    assert re.search(rf"^ *{host.pid}\b", box.selftrace("dump", "ps").stdout, re.M)
    assert "a Full dump" in dump(box, host, "--crashreport", "--diag")
    core, crash_report = sorted(box.path.glob("core_????????_??????*"))
    assert crash_report.name == f"{core.name}.crashreport.json"
    assert json.loads(crash_report.read_text())["payload"]["threads"]
    host.check_alive()
    assert "[createdump]" in host.process.wait().stdout


def test_a_process_is_found_by_name(box):
    name = box.path.name
    box.copy(assembly := box.stage.scenarios(), f"{name}.dll")
    box.copy(assembly.with_suffix(".runtimeconfig.json"), f"{name}.runtimeconfig.json")
    assert box.start(["dotnet", f"{name}.dll", "Hoard"]).read_line() == "ready"
    box.selftrace("dump", "collect", "--name", name, "--type", "Heap", "--output", "my.dmp")
    box.selftrace("gcdump", "collect", "-n", name, "-t", 100, "-o", "my")
    assert sorted(file.name for file in box.path.glob("my.*")) == ["my.dmp", "my.gcdump"]


def test_what_would_not_fit_is_refused_beforehand(box):
    host = Hoard(box)
    said = refusal(box, host, env=memory_limit(box, 3_000_000))
    assert re.fullmatch(r"selftrace: no dump: the dump needs about [\d.]+ MB of memory, and 3.0 MB "
                        r"is left under the memory limit\n", said)
    box.run(["prlimit", "--pid", host.pid, "--fsize=20000000"])
    assert "`ulimit -f` allows 20.0 MB" in refusal(box, host)


def test_a_folder_that_cannot_be_written_is_named(box):
    host = Hoard(box)
    box.mkdir("shut").chmod(0o500)
    assert f"cannot write in {box.path}/shut: Permission denied" in refusal(
        box, host, "-o", "shut/")
    assert "No such file" in refusal(box, host, "-o", "absent/a.dmp")


def test_the_path_is_that_of_the_processs_mount_namespace(box):
    for folder in "small", "large", "hidden", "hidden/inner":
        box.mkdir(folder)
    host = Hoard(box, *in_own_mounts(box, "mount -t tmpfs -o size=1m none small; "
                                     "mount -t tmpfs none large; mount -t tmpfs none hidden"))
    assert "in another mount namespace" in refusal(box, host, "-o", "hidden/inner/a.dmp")
    assert "its disk has 1.0 MB free" in refusal(box, host, "-o", "small/a.dmp")
    assert "since its folder is in memory" in refusal(box, host, "-o", "large/a.dmp",
                                                      env=memory_limit(box, 40_000_000))
    written = f"/proc/{host.pid}/root{box.path}/large/a.dmp"
    assert f"wrote {written}" in dump(box, host, "--type", "Mini", "-o", "large/a.dmp")
    assert box.run(["head", "-c", 4, written]).raw_stdout == b"\x7fELF"


@pytest.mark.parametrize("script, said", [
    (None, "createdump is missing"), ("", "createdump is not executable"),
    ("#!/bin/sh\nhead -c 5000 /bin/sh >\"$2\"; kill -9 $$", "incomplete: createdump was killed")])
def test_a_createdump_that_is_missing_or_broken_is_named(box, script, said):
    box.stage.need_sdk()
    root = box.mkdir("dotnet")
    shutil.copy(box.stage.sdk / "dotnet", root)
    (root / "host").symlink_to(box.stage.sdk / "host")
    for version in (box.stage.sdk / "shared/Microsoft.NETCore.App").glob(f"{DOTNET_MAJOR}.*"):
        copy = shutil.copytree(version, root / version.relative_to(box.stage.sdk),
                               ignore=shutil.ignore_patterns("createdump"))
        if script is not None:
            (copy / "createdump").write_text(script)
            (copy / "createdump").chmod(0o755 if script else 0o644)
    assert said in refusal(box, Hoard(box, env={"PATH": f"{root}:{box.env['PATH']}"}))


def test_a_process_that_is_not_dumpable_is_named(box):
    host = Hoard(box, undumpable=1)
    assert "the process is not dumpable" in refusal(box, host)
    (port,) = box.tmp.glob(f"dotnet-diagnostic-{host.pid}-*")
    assert "the process is not dumpable" in box.selftrace(
        "dump", "collect", "--diagnostic-port", f"{port},connect", status=1).stderr


def test_a_seccomp_filter_is_named(box):
    host = Hoard(box, *box.native("refusing", "ptrace"))
    assert "seccomp filter forbids" in refusal(box, host)
