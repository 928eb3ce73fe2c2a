#!/usr/bin/env python3
"""packaging/tarball.py [FOLDER]: makes the relocatable tarball there, by default in build-tarball.

It is compiled against conda-forge's glibc and libraries, and carries the libraries that it needs.
This takes Debian or Ubuntu with `scripts/setup build` done, and micromamba.
"""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

REPO = Path(__file__).resolve().parents[1]
GLIBC = "2.28"
MACHINE = platform.machine()
PACKAGES = [
    f"sysroot_linux-{MACHINE.replace('x86_64', '64')}={GLIBC}", "patchelf>=0.18",
    "liburcu", "jansson", "elfutils", "zlib", "libmicrohttpd", "libedit",
    "libunwind=1.6.2",  # the version that the unwinder's tests run with
    "libcurl=8.20",  # later ones bring all of ICU
]
# conda-forge lacks these, or their archives. Debian's call nothing that the old glibc lacks.
ARCHIVES = {"libinih-dev": "inih", "liblz4-dev": "lz4", "libiberty-dev": "iberty",
            "libmd-dev": "md"}
# And this one, whose licence wants it replaceable, is carried as a shared library.
SHARED = {"libcsv-dev": "libcsv.so.3"}
OPENED_BY_AGENT = [f"libunwind-{MACHINE}.so.8"]
OPENED_BY_COMMAND = ["libedit.so.0"]
TERMINALS = "(xterm|screen|tmux|rxvt-unicode)(-256color)?|xterm-color|linux|vt100|vt220|dumb"
# This libcurl knows only its own prefix, so push looks where the distributions keep them.
CA_FILES = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
            "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"]
PRIVATE = "selftrace_"


def run(*command: str | Path, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, env={**os.environ, **(env or {})}, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}")
    return done.stdout


class Toolbox:
    """A conda prefix with the old glibc, the libraries and patchelf."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.sysroot = path / f"{MACHINE}-conda-linux-gnu/sysroot"
        # The libraries keep the prefix, and OpenSSL reads its settings from there. It must not be
        # a temporary folder, which any user of another machine could make.
        run("micromamba", "create", "-y", "-q", "-p", path, "--relocate-prefix", "/opt/selftrace",
            "--override-channels", "-c", "conda-forge", *PACKAGES)
        for package, name in ARCHIVES.items():
            self._borrow(package, name)
        for package, name in SHARED.items():
            self._borrow_shared(package, name)
        for file in path.glob("lib/pkgconfig/*.pc"):
            file.write_text(re.sub(r"(?m)^(Requires.private:.*|(libdir|includedir)=/usr.*)$", "",
                                   file.read_text()).replace("/opt/selftrace", str(path)))

    def _borrow(self, package: str, name: str) -> None:
        for link in self.path.glob(f"lib/lib{name}.so"):
            link.unlink()
        for file in map(Path, run("dpkg-query", "--listfiles", package).splitlines()):
            if folder := {".h": "include", ".a": "lib"}.get(file.suffix):
                (self.path / folder / file.name).unlink(missing_ok=True)
                shutil.copy(file, self.path / folder)
            elif file.suffix == ".pc":
                (self.path / "lib/pkgconfig" / file.name).unlink(missing_ok=True)
                (self.path / "lib/pkgconfig" / file.name).write_text(
                    f"Name: {name}\nDescription:\nVersion:\nLibs: -L{self.path}/lib -l{name}\n")

    def _borrow_shared(self, package: str, name: str) -> None:
        for file in map(Path, run("dpkg-query", "--listfiles", package).splitlines()):
            if file.suffix == ".h":
                shutil.copy(file, self.path / "include")
            elif file.suffix == ".so":
                shutil.copy(file, self.path / "lib" / name)
                (self.path / "lib" / file.name).symlink_to(name)

    def patchelf(self, *arguments: str | Path) -> str:
        return run(self.path / "bin/patchelf", *arguments)

    def closure(self, file: Path, opened: list[str]) -> list[str]:
        """The libraries that `file` needs, beyond glibc's own."""
        names = self.patchelf("--print-needed", file).split() + opened
        found: list[str] = []
        while names:
            name = names.pop()
            if name not in found and not (self.sysroot / "lib64" / name).exists():
                found.append(name)
                names += self.patchelf("--print-needed", self.path / "lib" / name).split()
        return sorted(found)

    def copy_licenses(self, libraries: list[str], folder: Path) -> None:
        rows = [f"{name}  {run('dpkg-query', '-Wf${source:Package} ${Version}', package)}"
                f"  licenses/lib{name}  linked in, from Debian"
                for package, name in ARCHIVES.items()]
        for debian, name in SHARED.items():
            source = debian.removesuffix("-dev")
            (folder / source).mkdir()
            shutil.copy(Path("/usr/share/doc") / debian / "copyright", folder / source)
            rows.append(f"{name}  {run('dpkg-query', '-Wf${source:Package} ${Version}', debian)}"
                        f"  licenses/{source}  from Debian")
        for record in sorted(self.path.glob("conda-meta/*.json")):
            package = json.loads(record.read_text())
            carried = [name for name in libraries if f"lib/{name}" in package["files"]]
            if carried:
                shutil.copytree(Path(package["extracted_package_dir"]) / "info/licenses",
                                folder / package["name"])
                rows.append(f"{' '.join(carried)}  {package['name']} {package['version']} "
                            f"{package['build']}  {package['license']}  from conda-forge")
        for name in ("GPL-2", "GPL-3", "LGPL-2.1"):  # which those files only refer to
            shutil.copy(Path("/usr/share/common-licenses") / name, folder)
        (folder / "README").write_text(
            "The libraries in this package, with their versions and licences. Those that have\n"
            f"{PRIVATE} in their file's name had it added there and to their symbols, by the\n"
            "source's packaging/tarball.py. Their code is unchanged.\n\n" + "\n".join(rows) + "\n")


def build(tools: Toolbox, folder: Path, root: Path) -> None:
    # gcc looks in the machine's own folders before the sysroot's, unless told otherwise.
    libc = " ".join(f"-{flag}{tools.sysroot}/{part}" for flag in "BL"
                    for part in ("usr/lib64", "lib64"))
    run("cmake", "-S", REPO, "-B", folder, f"-DCMAKE_SYSROOT={tools.sysroot}",
        f"-DCMAKE_PREFIX_PATH={tools.path}", f"-DCMAKE_C_FLAGS=-isystem {tools.path}/include",
        "-DCMAKE_C_FLAGS_RELWITHDEBINFO=-O2 -DNDEBUG", "-DCMAKE_INSTALL_RPATH=$ORIGIN",
        f"-DSELFTRACE_PRIVATE_PREFIX={PRIVATE}", f"-DSELFTRACE_CA_FILES={':'.join(CA_FILES)}",
        env={"PKG_CONFIG_LIBDIR": f"{tools.path}/lib/pkgconfig", "LDFLAGS": libc})
    run("cmake", "--build", folder, "--parallel", str(os.cpu_count()))
    run("cmake", "--install", folder, "--prefix", root)


def carry(tools: Toolbox, name: str, target: Path) -> Path:
    target.parent.mkdir(exist_ok=True)
    run("strip", "--strip-debug", "-o", target, tools.path / "lib" / name)
    return target


def carry_for_agent(tools: Toolbox, root: Path) -> list[str]:
    """Inside a host, no file or symbol may have a name that the host's own copy could have."""
    agent = root / "lib/libselftrace-agent.so"
    names = {name: name.replace("lib", f"lib{PRIVATE}", 1)
             for name in tools.closure(agent, OPENED_BY_AGENT)}
    copies = [carry(tools, name, root / "lib" / private) for name, private in names.items()]
    symbols = {symbol for copy in copies
               for symbol in run("nm", "-Dj", "--defined-only", copy).split()}
    renames = root.parent / "renames"
    renames.write_text("".join(f"{symbol} {PRIVATE}{symbol}\n" for symbol in sorted(symbols)))
    for file in [agent, *copies]:
        tools.patchelf("--rename-dynamic-symbols", renames, file)
        for name, private in names.items():
            tools.patchelf("--replace-needed", name, private, file)
        tools.patchelf("--set-soname", file.name, file)
        # Unlike a RUNPATH, this comes before the host's LD_LIBRARY_PATH.
        tools.patchelf("--force-rpath", "--set-rpath", "$ORIGIN", file)
    return list(names)


def carry_for_command(tools: Toolbox, root: Path) -> list[str]:
    """These keep their names, in a folder that only the command looks in."""
    programs = [root / "bin/selftrace", root / "lib/selftrace-push"]
    names = sorted({name for program in programs
                    for name in tools.closure(program, OPENED_BY_COMMAND)})
    for name in names:
        copy = carry(tools, name, root / "lib/selftrace" / name)
        tools.patchelf("--force-rpath", "--set-rpath", "$ORIGIN", copy)
    for entry in tools.path.glob("share/terminfo/*/*"):  # for libedit
        if re.fullmatch(TERMINALS, entry.name):
            folder = root / "lib/selftrace/terminfo" / entry.parent.name
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(entry, folder)
    for program in programs:
        tools.patchelf("--force-rpath", "--set-rpath", "$ORIGIN/../lib/selftrace", program)
    return names


def as_anyones(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = "root"
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    return member


def main() -> None:
    if len(sys.argv) > 2 or sys.argv[-1].startswith("-"):
        sys.exit(__doc__)
    if not shutil.which("micromamba"):
        sys.exit("The tarball's libraries come from conda-forge: put micromamba on PATH.")
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else REPO / "build-tarball").resolve()
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as temporary:
        work = Path(temporary)
        tools, root = Toolbox(work / "tools"), work / "selftrace"
        build(tools, work / "build", root)
        libraries = carry_for_agent(tools, root) + carry_for_command(tools, root)
        tools.copy_licenses(libraries, root / "share/doc/selftrace/licenses")
        version = run(root / "bin/selftrace", "--version").split()[1]
        tarball = folder / f"selftrace-{version}-linux-{MACHINE}.tar.gz"
        with tarfile.open(tarball, "w:gz", compresslevel=6) as archive:
            archive.add(root, root.name, filter=as_anyones)
    print(tarball)


if __name__ == "__main__":
    main()
