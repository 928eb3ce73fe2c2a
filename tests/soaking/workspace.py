"""A temporary copy of the build, whose programs run as an unprivileged user."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Union

REPO = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SELFTRACE_BUILD", REPO / "build"))
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
NOBODY = 65534
TIMEOUT = 300

Command = Sequence[Union[str, Path]]


class Failure(Exception):
    pass


def need(program: str) -> str:
    path = shutil.which(program)
    if not path:
        raise Failure(f"{program} is not on PATH")
    return path


def output_of(command: Command) -> str:
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)
    if done.returncode != 0:
        raise Failure(f"{' '.join(map(str, command))}: {done.stderr or done.stdout}")
    return done.stdout


class Workspace:
    def __init__(self, assemblies: Sequence[Path]) -> None:
        os.umask(0o022)
        self._assemblies = {assembly.stem: assembly for assembly in assemblies}
        self._as_user = AS_NOBODY if os.geteuid() == 0 else []

    def __enter__(self) -> "Workspace":
        self.path = Path(tempfile.mkdtemp(prefix="st-soak-"))
        self.path.chmod(0o755)
        try:
            self._library = self.copy("lib/libselftrace.so")
            self.copy("lib/libselftrace-agent.so")
            self.command = self.copy("bin/selftrace")
        except Failure:
            shutil.rmtree(self.path)
            raise
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if isinstance(error, Failure):
            print(f"The files are kept in {self.path}", file=sys.stderr)
        else:
            shutil.rmtree(self.path)

    def copy(self, name: str) -> Path:
        if not (BUILD / name).exists():
            raise Failure(f"{BUILD / name} is not built; run tests/run, or set SELFTRACE_BUILD")
        (self.path / name).parent.mkdir(exist_ok=True)
        return Path(shutil.copy(BUILD / name, self.path / name))

    def assembly(self, folder: str) -> Path:
        """What the .NET project in a folder of the checkout builds."""
        project = next((REPO / folder).glob("*.csproj"))
        if project.stem not in self._assemblies:
            target = self.path / project.stem
            output_of([need("dotnet"), "build", project, "-c", "Release",
                       "--disable-build-servers", "-o", target])
            output_of(["chmod", "-R", "a+rX", target])
            self._assemblies[project.stem] = target / f"{project.stem}.dll"
        return self._assemblies[project.stem]

    def folder(self, name: str) -> Path:
        (self.path / name).mkdir()
        if self._as_user:
            os.chown(self.path / name, NOBODY, NOBODY)
        return self.path / name

    def preload(self, folder: Path) -> dict[str, str]:
        return {"LD_PRELOAD": str(self._library), "SELFTRACE_OUTPUT": str(folder / "traces")}

    @contextmanager
    def running(self, command: Command, folder: Path, env: Mapping[str, str],
                with_input: bool = False) -> Iterator["subprocess.Popen[bytes]"]:
        """Its output goes to the files `stdout` and `stderr` in the folder."""
        variables = {"HOME": str(folder), "TMPDIR": str(folder), **env}
        words: Command = [*self._as_user, "env", "-i",
                          *(f"{name}={value}" for name, value in variables.items()), *command]
        with open(folder / "stdout", "wb") as stdout, open(folder / "stderr", "wb") as stderr:
            process = subprocess.Popen(words, cwd=folder, stdout=stdout, stderr=stderr,
                                       stdin=subprocess.PIPE if with_input else subprocess.DEVNULL)
        try:
            yield process
        finally:
            process.kill()
            process.wait()

    def report(self, folder: Path, *words: str) -> Any:
        return json.loads(output_of([self.command, "report", folder / "traces", *words,
                                     "--format", "json"]))


def first_line_with(text: str, process: "subprocess.Popen[bytes]", folder: Path) -> str:
    """Waits for a whole line of the process's output."""
    for _ in range(TIMEOUT * 20):
        for line in (folder / "stdout").read_text().split("\n")[:-1]:
            if text in line:
                return line
        try:
            process.wait(0.05)
        except subprocess.TimeoutExpired:
            continue
        break
    raise Failure(f"the program in {folder} never said '{text}': {(folder / 'stderr').read_text()}")
