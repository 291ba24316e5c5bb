"""Builds programs for Windows, and runs them and heaptape.exe under Wine."""

import ctypes
import functools
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PROGRAMS = HERE / "programs"
BUILD = Path(os.environ.get("HEAPTAPE_BUILD", ROOT / "build")).resolve()
WINDOWS_BUILD = BUILD / "windows"
HEAPTAPE_EXE = WINDOWS_BUILD / "heaptape.exe"
LINUX_HEAPTAPE = BUILD / "heaptape"

# Debian's `wine` is a script that starts the 32-bit loader first, which doubles each start.
WINE = shutil.which("wine64", path="/usr/lib/wine") or "wine"
WINE_SERVER = "wineserver"
WINE_VARIABLES = {"WINEPREFIX": str(BUILD / "wine"), "WINEDEBUG": "-all", "LC_ALL": "C.UTF-8",
                  "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe="}
UNWANTED_VARIABLES = {"COLUMNS", "DISPLAY", "WAYLAND_DISPLAY", "DEBUGINFOD_URLS", "_NT_SYMBOL_PATH"}

WIDTHS = [64, 32]
TARGETS = {64: "x86_64-w64-mingw32", 32: "i686-w64-mingw32"}
FLAGS = ["-O2", "-g", "-static", "-fno-builtin", "-fno-optimize-sibling-calls",
         "-fno-omit-frame-pointer", f"-I{ROOT / 'include'}"]
TIMEOUT = 120
ADDR_NO_RANDOMIZE = 0x40000


def environment(**variables):
    kept = {name: value for name, value in os.environ.items() if name not in UNWANTED_VARIABLES}
    return {**kept, **WINE_VARIABLES, **variables}


def _quietly(*words, check=True):
    # Wine's own processes outlive the command, and would keep a pipe open.
    subprocess.run(words, env=environment(), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                   stderr=subprocess.DEVNULL, timeout=600, check=check)


def stop_wine():
    """Ends the server of our prefix, with all of its processes."""
    _quietly(WINE_SERVER, "--kill", check=False)
    _quietly(WINE_SERVER, "--wait", check=False)


def start_wine():
    """Makes the prefix if need be, for both widths and as Windows 10, and keeps its server up."""
    # Debian's Wine has no preloader. Once in some thousand starts, Linux would put its C heap where
    # the shared user data must go, and it would exit with 1. Our children inherit this.
    ctypes.CDLL(None).personality(ADDR_NO_RANDOMIZE)
    prefix = Path(WINE_VARIABLES["WINEPREFIX"])
    prefix.mkdir(parents=True, exist_ok=True)
    stop_wine()
    _quietly(WINE_SERVER, "--persistent")
    _quietly(WINE, "cmd", "/c", "exit")
    if not (prefix / "ready").exists():
        _quietly(WINE, "winecfg", "-v", "win10")
        assert (prefix / "drive_c/windows/syswow64/ntdll.dll").exists(), "wine32 is missing"
        (prefix / "ready").touch()


@functools.cache
def _scratch():
    return tempfile.TemporaryDirectory(prefix="heaptape-windows-")


@functools.cache
def _build(source, width, flags, name):
    source = PROGRAMS / source
    suffix = ".dll" if "-shared" in flags else ".exe"
    program = Path(tempfile.mkdtemp(dir=_scratch().name)) / (name or source.stem + suffix)
    compiler = f"{TARGETS[width]}-{'g++' if source.suffix == '.cpp' else 'gcc'}-win32"
    subprocess.run([compiler, *FLAGS, source, *flags, "-o", program], check=True)
    return program


def build(source, width=64, flags=(), name=None):
    """Compiles a file of programs/ once, into a folder of its own. With -shared it makes a DLL."""
    return _build(source, width, tuple(map(str, flags)), name)


def windows_path(path):
    return "Z:" + str(Path(path).absolute()).replace("/", "\\")


def wine(program, *arguments):
    """The words that run a program. Each Path becomes a Windows path; a string stays as it is."""
    return [WINE, *(windows_path(word) if isinstance(word, Path) else str(word)
                    for word in (program, *arguments))]


def run(program, *arguments, variables=None, **options):
    """Runs a program to its end. Only the low byte of its status gets through Wine."""
    defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8",
                "timeout": TIMEOUT, **({} if "input" in options else {"stdin": subprocess.DEVNULL})}
    return subprocess.run(wine(program, *arguments), env=environment(**variables or {}),
                          **{**defaults, **options})


def start(program, *arguments, variables=None, **options):
    """Starts a program with three pipes of text."""
    defaults = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
                "encoding": "utf-8"}
    return subprocess.Popen(wine(program, *arguments), env=environment(**variables or {}),
                            **{**defaults, **options})


def heaptape(*arguments, **options):
    return run(HEAPTAPE_EXE, *arguments, **options)


def linux_heaptape(*arguments, **options):
    return subprocess.run([LINUX_HEAPTAPE, *arguments], env=environment(), capture_output=True,
                          **{"encoding": "utf-8", "timeout": TIMEOUT, **options})


def record(tape, *command, options=(), status=0, **settings):
    """Records a command with heaptape.exe, and returns the finished process."""
    result = heaptape("record", *options, "-o", tape, "--", *command, **settings)
    assert result.returncode == status, result.stderr
    return result


def report(tape, *query):
    """The JSON of heaptape.exe's report."""
    result = heaptape("report", tape, "--format", "json", *query)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)
