"""The `feedrace` command."""

import signal
import sys

from . import _native


def main() -> None:
    """Runs the command with this process's arguments, and exits."""
    # Python would hold Ctrl-C back until the command had ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.run_command(["feedrace", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
