"""A pytest plugin that runs integration tests on a platform that has no .NET SDK.

The .NET test programs were published with their runtime, and the dotnet tools are not there.
"""

import platform
import shutil
from pathlib import Path
from typing import Any

import pytest

import harness  # type: ignore
import stage  # type: ignore

built_here = stage.Stage.built
folded_here = harness.Sandbox.folded


def built(self: Any, name: str) -> Any:
    if name.startswith("tests/") and not (stage.BUILD / name).exists():
        pytest.skip(f"{name} cannot be built for this platform")
    return built_here(self, name)


def dotnet(box: Any, scenario: str, *args: object) -> list[object]:
    program: Path = box.stage.path / "tests/Scenarios"
    if not (stage.BUILD / "scenarios").exists():
        pytest.skip("needs the .NET SDK to publish the test programs")
    if not program.exists():
        shutil.copytree(stage.BUILD / "scenarios", program.parent, dirs_exist_ok=True,
                        copy_function=lambda old, new: stage.copy_readable(old, Path(new)))
    box.env["DOTNET_SYSTEM_GLOBALIZATION_INVARIANT"] = "1"
    return [program, scenario, *args]


def folded(box: Any, *args: object) -> Any:
    """Without the agent's start and end, which in an emulator take a tenth of a short run."""
    return folded_here(box, *args).where(lambda stack: not (
        stack[0].startswith("ld-linux") or "libselftrace-agent.so!ending_finish" in stack))


if platform.machine() == "aarch64":
    harness.Sandbox.folded = folded
stage.find_sdk = lambda: None
stage.Stage.built = built
harness.Sandbox.dotnet = dotnet
