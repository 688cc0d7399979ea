"""Running code in an interpreter of its own."""

import os
import subprocess
import sys
import textwrap


def python(code, **environment):
    """Run code in a new interpreter, which must exit cleanly, and return what it prints."""
    inherited = {name: value for name, value in os.environ.items() if not name.endswith(("_NUM_THREADS", "_ISA"))}
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(command, env=inherited | environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
