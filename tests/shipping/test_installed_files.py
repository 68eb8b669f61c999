"""`cmake --install`, the .deb, and the files in packaging/."""

import os
import re
import shutil
import socket
import subprocess

import pytest

from support.client import get, publish
from support.waiting import PATIENCE_SECONDS

INSTALLED = {"bin/leveret", "lib/systemd/system/leveret.service", "share/leveret/leveret.conf",
             "share/bash-completion/completions/leveret", "share/doc/leveret/configuration.md"}


def run(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def files_under(folder):
    return {str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file()}


@pytest.fixture
def build(leveret_binary, sanitized):
    if sanitized or not (leveret_binary.parent / "CPackConfig.cmake").exists():
        pytest.skip("needs the directory of a plain build")
    return leveret_binary.parent


def test_an_installed_broker_serves(build, tmp_path, make_broker, open_channel, one_thread_count):
    run("cmake", "--install", build, "--prefix", "/opt/mq", env={**os.environ, "DESTDIR": tmp_path})
    assert all(name.startswith("opt/mq/") for name in files_under(tmp_path))
    assert INSTALLED | {"share/man/man1/leveret.1"} < files_under(tmp_path / "opt/mq")
    broker = make_broker()
    broker.binary = tmp_path / "opt/mq/bin/leveret"
    broker.start()
    channel = open_channel(broker)
    channel.queue_declare("first")
    publish(channel, "first", b"hello")
    assert get(channel, "first").body == b"hello"
    assert b"<title>Leveret" in broker.http("/", login=None).body


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs Debian's dpkg-dev")
def test_the_deb_has_its_files_and_names_its_libraries(build, tmp_path):
    run("cpack", "--config", build / "CPackConfig.cmake", "-B", tmp_path, cwd=tmp_path)
    [deb] = tmp_path.glob("leveret_*.deb")
    run("dpkg-deb", "--raw-extract", deb, tmp_path / "deb")
    assert {f"usr/{name}" for name in INSTALLED} | {
        "etc/leveret/leveret.conf", "usr/share/man/man1/leveret.1.gz", "DEBIAN/conffiles",
        "DEBIAN/postinst", "DEBIAN/prerm", "DEBIAN/postrm"} < files_under(tmp_path / "deb")
    depends = run("dpkg-deb", "--field", deb, "Depends")
    assert all(name in depends for name in ("librocksdb", "libssl", "libjemalloc", "passwd"))
    assert "-dev" not in depends
    assert "Leveret" in run(tmp_path / "deb/usr/bin/leveret", "--version")


def test_the_config_file_has_every_setting_with_its_default(root, help_of):
    text = (root / "packaging/leveret.conf").read_text()
    shown = dict(re.findall(r"^#?([a-z-]+) = (.+)$", text, re.MULTILINE))
    entries = re.findall(r"^ +--([a-z-]+)(.*(?:\n {10,}.*)*)", help_of("serve"), re.MULTILINE)
    assert {*shown, "config"} == {name for name, _ in entries}
    defaults = {name: found[1] for name, text in entries
                if (found := re.search(r"\(default\s+(\S+)\)", text)) and name != "data-dir"}
    assert defaults["bind"] == "127.0.0.1"
    assert defaults.items() <= shown.items()


@pytest.mark.usefixtures("one_thread_count")
@pytest.mark.parametrize("is_abstract", [False, True], ids=["path", "abstract"])
def test_the_unit_hears_of_readiness_and_of_the_stop(root, make_broker, tmp_path, is_abstract):
    unit = (root / "packaging/leveret.service").read_text()
    assert "\nType=notify\n" in unit
    flags = re.search(r"^ExecStart=leveret serve (.*)$", unit, re.MULTILINE)[1].split()
    flags = [flag.replace("/etc/leveret", str(root / "packaging")) for flag in flags]
    name = str(tmp_path / "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("\0" * is_abstract + name)
        manager.settimeout(PATIENCE_SECONDS)
        broker = make_broker(*flags, env={"NOTIFY_SOCKET": "@" * is_abstract + name})
        broker.start()
        assert b"READY=1" in manager.recv(4096).splitlines()
        broker.stop()
        assert b"STOPPING=1" in manager.recv(4096).splitlines()


@pytest.mark.usefixtures("one_thread_count")
@pytest.mark.parametrize("name, cause", [("gone", "No such file"), ("x" * 200, "too long")],
                         ids=["missing", "too long"])
def test_an_unreachable_service_manager_is_a_warning(start_broker, tmp_path, name, cause):
    log = start_broker(env={"NOTIFY_SOCKET": str(tmp_path / name)}).log
    assert re.search(f"warning: cannot tell the service manager .*{cause}", log)


def test_the_man_page_is_well_formed_and_has_every_command(root, commands):
    page = subprocess.run(["groff", "-man", "-Tascii", "-P-cbou", "-ww",
                           root / "packaging/leveret.1.in"], capture_output=True, text=True)
    assert (page.returncode, page.stderr) == (0, "")
    section = page.stdout.split("\nCOMMANDS\n")[1].split("\nSIGNALS\n")[0]
    indent = re.search(r"^( +)serve", section, re.MULTILINE)[1]
    terms = re.findall(rf"^{indent}((?:[a-z-]+, )*[a-z-]+)", section, re.MULTILINE)
    assert set(commands) <= {name for term in terms for name in term.split(", ")}


@pytest.fixture
def complete(root, leveret_binary):
    """complete("queues de") is what bash would offer; "FILES" stands for its own offers."""
    def offers(line):
        script = ('source "$1"; shift; compopt() { echo FILES; }; COMP_WORDS=("$@"); '
                  'COMP_CWORD=$(($# - 1)); _leveret "$1" "${!#}"; echo "${COMPREPLY[@]}"')
        return set(run("bash", "-c", script, "bash", root / "packaging/completion.bash",
                       leveret_binary, *line.split(" ")).split())

    return offers


def test_completion_offers_every_command(complete, commands):
    assert complete("") == set(commands)


@pytest.mark.parametrize("line, offers", [
    ("qu", "queues"), ("queues de", "declare delete"), ("queues delete ", ""),
    ("--vhost queues ex", "exchanges"), ("--json queues --vhost = show sh", "show"),
    ("queues delete orders --if", "--if-empty --if-unused"),
    ("serve --tls-c", "--tls-ca --tls-cert"),
    ("serve --allow-remote-guest --thr", "--threads"), ("serve --threads ", ""),
    ("serve --data-dir ", "FILES"), ("check --data-dir = ", "FILES"), ("check --re", "--repair"),
    ("definitions import ", "FILES"), ("health ", "alive ready in-sync"), ("--v", "--version")])
def test_completion(complete, line, offers):
    assert complete(line) == set(offers.split())
