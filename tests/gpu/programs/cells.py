"""Runs each argument as a cell of a Jupyter kernel, and prints a JSON list of what each cell showed."""

import json
import sys
import tempfile

from jupyter_client.manager import KernelManager


def shown_by(client, cell):
    parts = []

    def add(message):
        if message["msg_type"] == "stream":
            parts.append(message["content"]["text"])
        elif message["msg_type"] == "error":
            parts.append(f"<error {message['content']['ename']}> {message['content']['evalue']}\n")

    client.execute_interactive(cell, output_hook=add, timeout=120, stop_on_error=False, allow_stdin=False)
    return "".join(parts)


sockets = tempfile.TemporaryDirectory()
manager = KernelManager(transport="ipc", ip=f"{sockets.name}/kernel")
manager.start_kernel(stdout=sys.stderr)
try:
    client = manager.client()
    client.start_channels()
    client.wait_for_ready(60)
    print(json.dumps([shown_by(client, cell) for cell in sys.argv[1:]]))
finally:
    manager.shutdown_kernel(now=True)
