"""The wheel's command, where Python could make it differ from the native one."""

import os
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import sparsid

COMMAND = Path(sysconfig.get_path("scripts"), "sparsid")
TABLE = "label,x,y\n" + "".join(f"oak,1,0.{i}\nelm,0.{i},1\n" for i in range(6))
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def run(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120, **options}
    return subprocess.run([COMMAND, *arguments], check=False, **options)


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("trees.csv").write_text(TABLE)
    assert run("train", "trees.csv", "-o", "model").returncode == 0


def test_the_command_and_the_module_give_the_version():
    expected = f"sparsid {sparsid.__version__}\n".encode()
    assert run("--version").stdout == expected
    assert subprocess.check_output([sys.executable, "-m", "sparsid", "--version"]) == expected


@pytest.mark.parametrize("line", ["", "--no-such-flag", "info missing"])
def test_errors_exit_2_without_a_traceback(line):
    done = run(*line.split())
    assert (done.returncode, done.stdout) == (2, b"")
    assert done.stderr and b"Traceback" not in done.stderr


def test_the_command_imports_no_numerical_package():
    imports = run("info", "model", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert b"sparsid._native" in imports
    assert b"numpy" not in imports and b"scipy" not in imports


def test_every_public_name_is_found_on_first_use():
    assert all(getattr(sparsid, name).__name__ == name for name in sparsid.__all__)
    assert not hasattr(sparsid, "no_such_name")


@pytest.mark.parametrize("line", ["--help", "info model", "identify model trees.csv"])
def test_a_closed_pipe_ends_quietly(line):
    reader, writer = os.pipe()
    os.close(reader)
    done = run(*line.split(), stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


@linux_only
def test_closed_streams_leave_the_model_whole():
    line = '"$0" rename model oak ash <&- >&- 2>&-'
    subprocess.run(["sh", "-c", line, COMMAND], check=True)
    assert b"ash" in run("info", "model").stdout


@linux_only
def test_a_file_name_need_not_be_unicode():
    assert run("train", "trees.csv", "-o", b"caf\xe9").returncode == 0
    assert b"caf\xe9" in os.listdir(b".")


@linux_only
def test_ctrl_c_ends_a_command_that_waits():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A job in the background would hand on that it ignores the signal.
    line = ["env", "--default-signal=INT", COMMAND, "identify", "model", "-"]
    with subprocess.Popen(line, **pipes) as command:
        command.stdin.write(b"trees.csv\n")
        command.stdin.flush()
        assert b"oak" in command.stdout.readline()
        command.send_signal(signal.SIGINT)
        assert command.wait(timeout=30) == -signal.SIGINT
        assert command.stderr.read() == b""
