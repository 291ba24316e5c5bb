"""The manual page and the shells' completions say what `--help` says."""

import functools
import os
import pty
import re
import select
import subprocess
from pathlib import Path

import pytest

from record_support import BUILD, ENVIRONMENT, HEAPTAPE, PATIENCE, run

DESCRIBED = BUILD / "src/cli/describe"
MANUAL = DESCRIBED / "heaptape.1"
SHELLS = ["bash", "zsh", "fish"]


@functools.cache
def helps():
    names = re.findall(r"^  (\w+)  ", run(HEAPTAPE, "--help").out, re.M)
    assert {"record", "symbolize"} < set(names)
    return {name: run(HEAPTAPE, name, "--help").out for name in names}


def options_of(command):
    found = set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", helps()[command], re.M))
    return found | ({"--tape", "--symbols"} if command == "report" else set())


def script(shell, text):
    """Runs text in a shell that has the completion, and no settings of the user's."""
    start = {"bash": ["bash", "-c", f'source "$0"; {text}', DESCRIBED / "heaptape"],
             "zsh": ["zsh", "-fc", f'source "$0" 2>/dev/null; {text}', DESCRIBED / "_heaptape"],
             "fish": ["fish", "--no-config", "-c", f"source $argv[1]; {text}",
                      DESCRIBED / "heaptape.fish"]}
    result = run(*start[shell], env={**ENVIRONMENT, "HOME": os.getcwd()})
    assert result.err == ""
    return result.out


def offered(shell, line):
    if shell == "fish":
        return {row.split("\t")[0] for row in script(shell, f"complete -C '{line}'").splitlines()}
    return set(script(shell, f"COMP_WORDS=({line}''); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); "
                             '_heaptape; echo "${COMPREPLY[@]}"').split())


def await_text(terminal, pattern):
    seen = ""
    while not (match := re.search(pattern, seen)):
        assert select.select([terminal], [], [], PATIENCE)[0], seen
        seen += os.read(terminal, 4096).decode(errors="replace")
    return match


def last_word_after_tab(shell, line):
    """Types the line and a tab. fish can tell without a terminal."""
    if shell == "fish":
        [word] = offered(shell, line)
        return word
    setup = {"bash": f"source '{DESCRIBED}/heaptape'",
             "zsh": f"fpath+=('{DESCRIBED}'); autoload compinit; compinit -D -u"}
    terminal, other_end = pty.openpty()
    with subprocess.Popen([shell, "--norc" if shell == "bash" else "-f", "-i"], stdin=other_end,
                          stdout=other_end, stderr=other_end, start_new_session=True,
                          env={**ENVIRONMENT, "HOME": os.getcwd(), "TERM": "vt100"}) as process:
        try:
            os.write(terminal, f'{setup[shell]}; PS1=ready$((6*7)); heaptape() '
                               '{ echo "last=<${@: -1}>" $((6*7)); }\n'.encode())
            await_text(terminal, "ready42")
            os.write(terminal, f"{line}\t\n".encode())
            return await_text(terminal, r"last=<(.*)> 42")[1]
        finally:
            process.kill()
            os.close(terminal)
            os.close(other_end)


def test_the_manual_is_well_formed():
    assert run("mandoc", "-T", "lint", "-W", "warning", MANUAL) == (0, "", "")


def test_the_manual_has_every_line_of_the_help():
    page = re.sub(r".\x08", "", run("mandoc", "-T", "ascii", "-O", "width=1000", MANUAL).out)
    page = " ".join(page.split())
    for text in helps().values():
        for line in text.replace("Usage:", "").splitlines():
            if not re.fullmatch(r"[A-Z][\w ]+:|  -h, --help.*", line):
                assert " ".join(line.split()) in page


@pytest.mark.parametrize("shell", SHELLS)
def test_every_option_is_offered_and_no_other(shell):
    for command in helps():
        if shell == "zsh":
            specs = script(shell, f"_heaptape_tables {command}; print -rl -- $specs")
            found = set(re.findall(r"^\*(--[\w-]*\w)", specs, re.M))
        else:
            found = {word.rstrip("=") for word in offered(shell, f"heaptape {command} --")}
        assert found == options_of(command), command


@pytest.mark.parametrize("command, option", [
    ("report", "--group-by"), ("report", "--table"), ("report", "--type"), ("report", "--format"),
    ("report", "--sort"), ("export", "--format"), ("top", "--group-by"), ("top", "--sort")])
def test_the_values_are_those_that_the_command_takes(command, option):
    refusal = run(HEAPTAPE, command, option, "nonsense", "a.tape").err
    choices = set(re.search(r"Choose from: (.*?)\.", refusal)[1].split(", "))
    assert offered("bash", f"heaptape {command} {option} ") == choices


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("line, word", [
    ("symb", "symbolize"),
    ("help sna", "snapshot"),
    ("--vers", "--version"),
    ("record --no-ch", "--no-children"),
    ("record --cwd sam", "sample-folder"),
    ("record --dump-on-crash=sam", "--dump-on-crash=sample-folder"),
    ("record -o sample.t", "sample.tape"),
    ("record --cpu -- sha512su", "sha512sum"),
    ("record -o a.tape -- sha512sum sample.t", "sample.tape"),
    ("report sample.t", "sample.tape"),
    ("report a.tape --format j", "json"),
    ("report a.tape --format=j", "--format=json"),
    ("report a.tape --group-by thread,fu", "thread,function"),
    ("report a.tape --leaked --at pe", "peak"),
    ("export a.tape --format fo", "folded")])
def test_a_tab_completes(shell, line, word):
    Path("sample.tape").touch()
    Path("sample-folder").mkdir()
    assert last_word_after_tab(shell, f"heaptape {line}").rstrip("/") == word


def test_process_ids_are_offered():
    assert str(os.getpid()) in offered("bash", "heaptape snapshot ")
    assert str(os.getpid()) in offered("bash", "heaptape record --pid ")
