"""Whose code an assembly is: the user's, a package's or the framework's."""

import json
import shutil
from pathlib import Path

import pytest

from builds import Build, command_of, label
from harness import DOTNET_MAJOR
from stage import copy_readable
from store import running_store

FRAMEWORK, PACKAGE, USER = 1, 2, 3


def kinds(box, *flags, trace=None):
    """Of each module's functions, but for the runtime's stubs."""
    found = {}
    for function in box.report("topN", "--inclusive", "-n", 100000, *flags,
                               trace=trace)["functions"]:
        if "IL_STUB" not in function["name"]:
            found.setdefault(function["module"], set()).add(function["kind"])
    return {module: " ".join(kinds) for module, kinds in found.items()}


def told(box):
    events = box.report("events", "--list", "--event", "Selftrace/Assembly")["events"]
    return {event["fields"]["Name"]: event["fields"]["Owner"] for event in events}


def test_an_attach_tells_a_services_own_code_from_its_packages_and_the_framework(box):
    with running_store(box) as store, store.loaded(warm_up=20):
        box.selftrace("collect", "-p", store.process.pid, "--duration", "2", "-o", "a.nettrace")
    box.selftrace("convert", "a.nettrace", "--format", "nettrace", "--redact", "-o", "b.nettrace")
    modules = ("Store", "Npgsql", "Microsoft.EntityFrameworkCore", "System.Private.CoreLib",
               "Microsoft.AspNetCore.Server.Kestrel.Core")
    for trace in "a.nettrace", "b.nettrace":
        found = kinds(box, trace=trace)
        assert [found[m] for m in modules] == ["user", "package", "package", *["framework"] * 2]
    found = kinds(box, "--my-code", "npg*, Microsoft.EntityFrameworkCore.dll", trace="a.nettrace")
    assert [found[m] for m in modules] == ["package", "user", "user", *["framework"] * 2]
    said = box.selftrace("report", "a.nettrace", "topN", "--my-code", "Store,Shop.*").stderr
    assert '--my-code "Shop.*" matches no module' in said and '"Store"' not in said


@pytest.mark.skipif(DOTNET_MAJOR != 10, reason="these builds bring their own runtimes")
@pytest.mark.parametrize("build", [Build(8, "self_contained"), Build(9, "single_file"),
                                   Build(10, "all_in_one")], ids=label)
def test_a_program_that_brings_its_runtime_is_told_from_it(box, build):
    box.traced([*command_of(box, build), 0.3, "TinyLeaves"], "[sampler]\nrate = 1000")
    assert told(box)["Builds"] == USER
    assert kinds(box)["System.Private.CoreLib"] == "framework"


def test_the_compilers_own_code_has_microsofts_name_and_the_trace_alone_knows_it(box):
    sdk = max(Path(shutil.which("dotnet")).resolve().parent.glob("sdk/*/Roslyn/bincore"))
    folder = box.mkdir("compiler")
    for file in *sdk.glob("csc.*"), *sdk.glob("*Analysis.dll"), *sdk.glob("*.CSharp.dll"):
        copy_readable(file, folder / file.name)
    box.traced(["dotnet", folder / "csc.dll", "-nologo", box.write("a.cs", "class A {}")], status=1)
    shutil.rmtree(folder)
    found = kinds(box)
    assert found["Microsoft.CodeAnalysis"] == found["Microsoft.CodeAnalysis.CSharp"] == "user"


def deps(kind):
    return json.dumps({"targets": {"net": {"A/1": {"runtime": {"lib/net/Scenarios.dll": {}}}}},
                       "libraries": {"A/1": {"type": kind}}})


@pytest.mark.parametrize("text, owner, kind", [
    (deps("package"), PACKAGE, "package"), (deps("project"), USER, "user"),
    (deps("package")[:60], None, "user")], ids=["package", "project", "damaged"])
def test_a_plug_in_goes_by_the_deps_json_beside_it(box, text, owner, kind):
    box.mkdir("plugin")
    box.write("plugin/Plugin.deps.json", text)
    hook = box.copy(box.stage.scenarios(), "plugin/Scenarios.dll")
    box.traced([*command_of(box, Build(DOTNET_MAJOR, "shared")), 0.3, "TinyLeaves"],
               "[sampler]\nrate = 1000", {"DOTNET_STARTUP_HOOKS": hook})
    assert (told(box).get("Scenarios"), kinds(box)["Scenarios"]) == (owner, kind)
