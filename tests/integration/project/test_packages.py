"""Each package works outside the checkout, and needs nothing of the folder that built it.

The tarball is built from a fresh clone of the last commit, which is then deleted. The other two are
made of the suite's own build, or with SELFTRACE_MATRIX=full in the same way.
"""

import os
import re
import shutil
import subprocess

import pytest
import yaml

import conda
from bare_root import OLDEST_GLIBC, PROGRAM, BareRoot
from dump_prompt import check_prompt
from harness import REPO
from other_libc import build as build_for
from pyroscope import Pyroscope
from real_programs import need, need_ptrace
from stage import BUILD
from system_call_filter import system_service

DEPLOY = REPO / "samples/deploy"
HOSTS_OWN = ["libunwind.so.8", f"libunwind-{os.uname().machine}.so.8", "liburcu-mb.so.8",
             "liburcu-common.so.8", "liblz4.so.1"]


def make(*command, cwd=None):
    """As the user of pytest, who can read the checkout and reach the registries."""
    done = subprocess.run(command, cwd=cwd, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT)
    assert done.returncode == 0, done.stdout[-4000:]
    return done.stdout


def clone(folder):
    if not (REPO / ".git").exists():
        pytest.skip("needs a git checkout")
    make("git", "clone", "--quiet", "--depth=1", REPO.as_uri(), folder)
    return folder


@pytest.fixture(scope="module")
def installed(module_box):
    """Installed to one prefix and moved to another. The .deb of the same build is beside it."""
    need("dpkg-shlibdeps", "file")
    top = module_box.path
    source, build = top / "source", BUILD
    if os.environ.get("SELFTRACE_MATRIX") == "full":
        build = source / "build"
        make("cmake", "-S", clone(source), "-B", build)
        make("cmake", "--build", build, "--parallel", str(os.cpu_count()))
    make("cmake", "--install", build, "--strip", "--prefix", top / "first")
    make("cpack", "--config", build / "CPackConfig.cmake", "-B", source)
    shutil.move(next(source.glob("*.deb")), top)
    shutil.rmtree(source)
    return (top / "first").rename(top / "moved")


@pytest.fixture(scope="module")
def deb(module_box, installed):
    """dpkg installs it in a root of its own, which is said to have this machine's packages."""
    root = module_box.mkdir("root")
    module_box.run(["sh", "-ec", """
        mkdir -p var/lib/dpkg/info var/lib/dpkg/updates stand-ins
        cp /var/lib/dpkg/status var/lib/dpkg; cp /var/lib/dpkg/info/format var/lib/dpkg/info
        ln -s /bin/true stand-ins/ldconfig; PATH=$PWD/stand-ins:$PATH
        dpkg --root="$PWD" --force-not-root --force-script-chrootless --no-triggers --log=log \\
            --install ../*.deb 2> warnings || { tail warnings; false; }"""], cwd=root)
    return root / "usr"


@pytest.fixture(scope="module")
def tarball(module_box):
    conda.need_micromamba()
    need("dpkg-query")
    source = clone(module_box.path / "tarball-source")
    made = module_box.copy(make(source / "packaging/tarball.py").strip())
    shutil.rmtree(source)
    module_box.run(["tar", "xzf", made])
    return module_box.path / "selftrace"


@pytest.fixture(params=["installed", "deb", "tarball"])
def prefix(request):
    return request.getfixturevalue(request.param)


def test_the_command_and_the_preload_trace(box, prefix):
    command = prefix / "bin/selftrace"
    box.run([command, "collect", "-o", "run.nettrace", "--", *box.dotnet("Spin")])
    assert "Spin.Burn" in box.run([command, "report", "run.nettrace", "topN"]).stdout
    run = box.traced(box.native("spin"), env={"LD_PRELOAD": prefix / "lib/libselftrace.so"})
    assert run.stderr == "" and box.folded().through("spin!main").through("!burn")


EMBEDDING = """#include <selftrace.h>
#include <time.h>
int main(void) {
    struct selftrace_start_options options = SELFTRACE_OPTIONS(start, .output = "traces");
    int session = selftrace_start(&options);
    while (clock() < CLOCKS_PER_SEC / 2) continue;
    return selftrace_stop(session) != 0;
}
"""
EMBEDDING_PROJECT = """cmake_minimum_required(VERSION 3.19)
project(app C)
find_package(selftrace 0.1 REQUIRED)
add_executable(app app.c)
target_link_libraries(app selftrace::selftrace)
"""


@pytest.mark.parametrize("build", [
    "cc app.c -o app $(PKG_CONFIG_PATH=$0/lib/pkgconfig pkg-config --cflags --libs selftrace)"
    " -Wl,-rpath,$0/lib",
    "cmake -DCMAKE_PREFIX_PATH=$0 . && cmake --build ."], ids=["pkg-config", "cmake"])
def test_a_program_builds_against_it_and_traces_itself(box, prefix, build):
    box.write("app.c", EMBEDDING)
    box.write("CMakeLists.txt", EMBEDDING_PROJECT)
    box.run(["sh", "-c", build, prefix])
    assert box.run([box.path / "app"]).stderr == ""
    assert box.folded().through("app!main")


def test_the_sample_settings_are_installed_and_valid(box, prefix):
    samples = sorted((prefix / "share/doc/selftrace/samples").glob("*.ini"))
    assert [file.name for file in samples] == sorted(f.name for f in REPO.glob("samples/*.ini"))
    for sample in samples:
        assert box.run([prefix / "bin/selftrace", "config", sample]).stderr == ""


def test_the_manual_and_the_completions_are_installed(box, prefix):
    assert list(prefix.glob("share/man/man1/selftrace-report.1*"))
    assert list(prefix.glob("share/man/man5/selftrace.ini.5*"))
    for pattern in ("bash-completion/completions/selftrace", "zsh/*/_selftrace", "fish/*/*.fish"):
        assert "--fail-on" in next((prefix / "share").glob(pattern)).read_text().replace(
            "-l fail-on", "--fail-on")


def test_the_deb_depends_on_what_it_links_and_opens(module_box, deb):
    depends = module_box.run(["dpkg-deb", "--field", *module_box.path.glob("*.deb"), "Depends"])
    assert re.search("libunwind8.*liburcu", depends.stdout)


def binaries(prefix):
    return [prefix / "bin/selftrace", prefix / "lib/selftrace-push", *prefix.glob("lib/**/*.so*")]


def test_nothing_that_runs_or_links_has_a_path_of_its_build(module_box, prefix):
    for file in [*binaries(prefix), *prefix.glob("lib/pkgconfig/*"), *prefix.glob("lib/cmake/*/*")]:
        for folder in (BUILD, module_box.path):
            assert f"{folder}/".encode() not in file.read_bytes(), file


def test_the_tarball_needs_no_later_glibc(box, tarball):
    listing = box.run(["readelf", "--version-info", *binaries(tarball)]).stdout
    newest = max(tuple(map(int, found)) for found in re.findall(r"GLIBC_(\d+)\.(\d+)", listing))
    assert newest <= tuple(map(int, OLDEST_GLIBC.split(".")))


def test_the_tarball_steps_aside_in_a_musl_program(box, tarball):
    run = box.run([build_for(box, "musl", "hosts/plain.c")],
                  {"LD_PRELOAD": tarball / "lib/libselftrace.so"})
    assert "is not traced: it runs on musl" in run.stderr


def test_the_tarballs_prompt_completes_and_remembers(box, tarball):
    need_ptrace()
    host = box.start(box.dotnet("Postmortem"))
    host.read_line()
    box.selftrace("dump", "collect", "-p", host.pid, "--type", "Mini", "-o", "mini.dmp")
    assert check_prompt(box, tarball / "bin/selftrace", "mini.dmp").is_relative_to(tarball)


def test_the_tarball_has_a_licence_for_each_library(tarball):
    licenses = tarball / "share/doc/selftrace/licenses"
    index = (licenses / "README").read_text()
    for library in binaries(tarball):
        if ".so." in library.name:
            [package] = re.findall(rf"{library.name.replace('selftrace_', '')}.*?  (\S+)", index)
            assert any((licenses / package).iterdir())


def test_a_hosts_own_libraries_and_the_tarballs_do_not_meet(box, tarball):
    """The host's are decoys, in which each function of the real ones aborts."""
    real = [box.run(["cc", f"-print-file-name={name}"]).stdout.strip() for name in HOSTS_OWN]
    symbols = set(re.findall(r" [TW] (\w+)", box.run(["nm", "-D", *real]).stdout))
    box.write("decoy.c", "int decoy;" + "".join(
        f"void {name}(void) {{ __builtin_trap(); }}\n" for name in symbols))
    for name in HOSTS_OWN:
        box.run(["cc", "-shared", "-fPIC", f"-Wl,-soname,{name}", "-o", name, "decoy.c"])
    library = tarball / "lib/libselftrace.so"

    run = box.traced(box.native("spin"), env={
        "LD_LIBRARY_PATH": box.path, "LD_PRELOAD": " ".join([*HOSTS_OWN, str(library)])})
    assert run.stderr == "" and box.folded().through("spin!main").through("!burn")

    opens_later = ("import ctypes, sys; assert 'libselftrace_' in open('/proc/self/maps').read()\n"
                   "for name in sys.argv[1:]: ctypes.CDLL(name).decoy")
    box.traced(["/usr/bin/python3", "-c", opens_later, *HOSTS_OWN], env={
        "LD_LIBRARY_PATH": box.path, "LD_PRELOAD": library, "SELFTRACE_PROCESSES": "*"})


def test_the_tarballs_libraries_make_no_call_that_systemd_forbids(box, tarball):
    box.traced(box.native("spin"), env={"LD_PRELOAD": tarball / "lib/libselftrace.so"},
               preexec_fn=system_service(box))
    assert box.folded().through("!burn")


def test_the_dockerfiles_two_lines_work_in_a_bare_root(box, tarball):
    text = (DEPLOY / "Dockerfile").read_text()
    [place] = re.findall(rf"^COPY {tarball.name} (\S+)$", text, re.MULTILINE)
    env = dict(re.findall(r"^ENV (\w+)=(\S+)$", text, re.MULTILINE))
    root = BareRoot(box)

    def run(*words):
        return box.run(root.command(words, env, [(tarball, place)], [(box.tmp, "/tmp")]))

    assert run(*PROGRAM, "Spin").stderr == ""
    [chunk] = box.chunks(box.tmp)
    stacks = box.folded(chunk, "--physical")
    assert stacks.through("Spin.Burn").through("libc.so.6!__libc_start_main")
    assert "Spin.Burn" in run(f"{place}/bin/selftrace", "report").stdout
    run(f"{place}/bin/selftrace", "convert", "--format", "html", "-o", "/tmp/flames.html")
    assert box.chunks(box.tmp) == [chunk]
    run(f"{place}/bin/selftrace", "collect", "-o", "/tmp/run.nettrace", "--", *PROGRAM, "Spin")
    assert box.folded(box.tmp / "run.nettrace").through("Spin.Burn")


def make_volume(box, volume, config_map):
    """As the kubelet does: it is open to all and not the pod's own, and its files are links."""
    folder = box.path / f"volume-{volume['name']}"
    folder.mkdir()
    folder.chmod(0o777)
    if "configMap" in volume:
        (folder / "..version").mkdir()
        (folder / "..data").symlink_to("..version")
        for name, text in config_map["data"].items():
            (folder / "..data" / name).write_text(text)
            (folder / name).symlink_to(f"..data/{name}")
    return folder


def test_the_pods_containers_work_in_bare_roots(box, tarball):
    settings, pod = yaml.safe_load_all((DEPLOY / "pod.yaml").read_text())
    volumes = {volume["name"]: make_volume(box, volume, settings)
               for volume in pod["spec"]["volumes"]}
    (install, sidecar), [service] = pod["spec"]["initContainers"], pod["spec"]["containers"]
    need("openssl")
    root = BareRoot(box)

    def command(container, words, image=(), **more):
        mounts = {False: [], True: list(image)}
        for mount in container["volumeMounts"]:
            mounts[mount.get("readOnly", False)].append((volumes[mount["name"]],
                                                         mount["mountPath"]))
        env = {item["name"]: item["value"] for item in container.get("env", []) if "value" in item}
        return root.command(words, {**env, **more}, mounts[True], mounts[False],
                            pod["spec"]["securityContext"]["runAsUser"])

    # The image of the tools has cp, and the bare root does not.
    [mount] = install["volumeMounts"]
    box.run([str(volumes[mount["name"]]) if word == mount["mountPath"]
             else word.replace("/opt/selftrace", str(tarball)) for word in install["command"]])
    assert box.run(command(service, [*PROGRAM, "Spin"])).stderr == ""
    report = box.run(command(service, ["/opt/selftrace/bin/selftrace", "report"]))
    assert "Spin.Burn" in report.stdout

    # Over TLS, which only the tarball's own libraries can do here, with the image's authorities.
    authorities = box.mkdir("certs")
    box.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test",
             "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "cert.pem"])
    certificate = box.copy(box.path / "cert.pem", "certs/ca-certificates.crt").read_bytes()
    identity = box.write("server.pem", certificate + (box.path / "key.pem").read_bytes())
    with Pyroscope(certificate=identity) as server:
        words = sidecar["command"][:sidecar["command"].index("--prometheus")]
        box.run(command(sidecar, [*words, "--once"],
                        [(tarball, "/opt/selftrace"), (authorities, "/etc/ssl/certs")],
                        SELFTRACE_PUSH_SERVER=server.url, POD_NAME="api"))
        assert {(each.labels["service_name"], each.labels["pod"])
                for each in server.profiles} == {("api", "api")}
