"""The man page and the shells' completion say what --help says."""

import functools
import os
import pty
import re
import select
import subprocess
import time

import pytest
from building import run
from conftest import COMMAND, TIME_LIMIT

# MPI cannot start without a component for messages.
WITHOUT_MPI = {"OMPI_MCA_pml": "no_such_component"}


@functools.cache
def options_by_command():
    commands = re.findall(r"^  (\w+) ", run(COMMAND, "--help").split("\n\n")[1], re.MULTILINE)
    assert {"gemm", "cg", "info"} <= set(commands)
    return {
        name: set(re.findall(r"^  (?:-\w \[ )?(--[\w-]+)", run(COMMAND, name, "--help"), re.M)) for name in commands
    }


def offers_of_bash(script, words):
    call = 'source "$0"; COMP_WORDS=(startile "$@") COMP_CWORD=$#; $(complete -p startile | cut -d " " -f 3)'
    return run("bash", "-c", call + '; printf "%s\\n" "${COMPREPLY[@]}"', script, *words).splitlines()


def offers_of_fish(script, words):
    call = 'source $argv[1]; complete --do-complete "startile $argv[2]"'
    listing = run("fish", "--no-config", "-c", call, script, " ".join(words), env={"HOME": str(script.parent)})
    return [line.split("\t")[0] for line in listing.splitlines()]


# Zsh completes only at a terminal. There, Tab puts every match on the line, and we write the line to a file.
ZSH_SETUP = """
fpath=($ZDOTDIR $fpath)
autoload -U compinit && compinit -u
zstyle ':completion:all:*' completer _all_matches _complete
zstyle ':completion:all:*' insert true
zle -C all complete-word _generic
offer() { zle all -w; print -r -- $BUFFER >$ZDOTDIR/line; exit; }
zle -N offer
bindkey '^I' offer
zle-line-init() { print ready; }
zle -N zle-line-init
"""


def offers_of_zsh(script, words):
    (script.parent / ".zshrc").write_text(ZSH_SETUP)
    ours, theirs = pty.openpty()
    env = os.environ | {"ZDOTDIR": str(script.parent), "TERM": "vt100"}
    shell = subprocess.Popen(
        ["zsh", "-di"], stdin=theirs, stdout=theirs, stderr=theirs, env=env, start_new_session=True
    )
    try:
        screen, keys, deadline = b"", f"startile {' '.join(words)}\t".encode(), time.monotonic() + TIME_LIMIT
        while shell.poll() is None:
            assert time.monotonic() < deadline, screen
            screen += os.read(ours, 4096) if select.select([ours], [], [], 0.01)[0] else b""
            if keys and b"ready" in screen:
                keys = keys[os.write(ours, keys) :]  # noqa: E203
    finally:
        shell.kill()
        shell.wait()
        os.close(ours)
        os.close(theirs)
    return (script.parent / "line").read_text().split()[len(words) :]  # noqa: E203


SHELLS = {
    "bash": ("startile", offers_of_bash),
    "zsh": ("_startile", offers_of_zsh),
    "fish": ("startile.fish", offers_of_fish),
}


def completer(shell, folder):
    name, offers = SHELLS[shell]
    (folder / name).write_text(run(COMMAND, "--completion", shell, env=WITHOUT_MPI))
    return lambda *words: set(filter(None, offers(folder / name, words)))


@pytest.fixture(scope="module", params=SHELLS)
def complete(request, tmp_path_factory):
    return completer(request.param, tmp_path_factory.mktemp(request.param))


def test_shells_complete_every_command_and_option(complete):
    assert {word for word in complete("") if not word.startswith("-")} == set(options_by_command())
    assert complete("--ver") == {"--version"}
    for command, options in options_by_command().items():
        assert {word.rstrip("=") for word in complete(command, "--")} == options


def test_shells_complete_values_and_files(complete, startile, tmp_path):
    (tmp_path / "matrix.npy").touch()
    assert complete("gemm", "--type", "f") == {"f32", "f64"}
    assert complete("cg", "a.mtx", "--variant", "") == {"classic", "single-reduction", "pipelined"}
    assert complete("--completion", "") == set(SHELLS)
    for start in ["gemm"], ["gemm", "--check"], ["gemm", "--add"], ["cg", "-o"]:
        assert complete(*start, "m") == {"matrix.npy"}
    assert "matrix.npy" not in complete("gemm", "--tile", "m") | complete("info", "m")


def test_bash_completes_after_an_equals_sign(tmp_path):
    complete = completer("bash", tmp_path)
    assert complete("gemm", "--op-a", "=") == {"n", "t", "c"}
    assert complete("gemm", "--type", "=", "c") == {"c64", "c128"}


@pytest.mark.parametrize(
    "call", ["gemm spd:2 spd:2 --algorithm", "cg spd:2 --preconditioner", "cg spd:2 --variant", "cg spd:2 --delimiter"]
)
def test_names_read_from_the_help_are_those_that_are_accepted(startile, tmp_path, call):
    accepted = re.search(r"one of (.*), not", startile.error(*call.split(), "?"))[1]
    assert completer("bash", tmp_path)(*call.split(), "") == set(accepted.split(", "))


def test_the_man_page_is_sound_and_has_every_option(tmp_path):
    page = tmp_path / "startile.1"
    page.write_text(run(COMMAND, "--man", env=WITHOUT_MPI))
    assert run("sh", "-c", 'groff -man -Tutf8 -ww -z "$0" 2>&1', page) == ""
    text = run("groff", "-man", "-Tutf8", "-P-cbou", page)
    commands, common = text.split("\nCOMMANDS\n")[1].split("\nCOMMON OPTIONS\n")
    sections = {part.split()[0]: part for part in re.split(r"^   startile ", commands, flags=re.M)[1:]}
    assert sections.keys() == options_by_command().keys()
    for command, options in options_by_command().items():
        assert options - {"--help"} <= set(re.findall(r"--[\w-]+", sections[command]))
        assert options <= set(re.findall(r"^ {7}(?:-\w, )?(--[\w-]+)", sections[command] + common, re.M))


@pytest.mark.parametrize(
    "arguments, cause",
    [("--completion", "--completion SHELL"), ("--completion csh", "bash, zsh and fish"), ("--man gemm", "usage")],
)
def test_a_wrong_request_gets_one_message(startile, arguments, cause):
    assert cause in startile.error(*arguments.split())
