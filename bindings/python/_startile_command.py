"""The `startile` command that pip installs. It lies outside the package, so that it does not wait for NumPy to load."""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "startile", "prefix", "bin", "startile")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # which Python has set to be ignored
    os.execv(program, [program, *sys.argv[1:]])
