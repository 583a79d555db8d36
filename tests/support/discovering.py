"""Prints what a zeroconf browser sees of a server's life. It is run in a network namespace that has only loopback."""

import fcntl
import json
import queue
import socket
import struct

from wyoming.event import read_event, write_event
from wyoming.info import Describe, Info
from zeroconf import ServiceBrowser, Zeroconf

from evenvox.bench.load.launch import launch

HOST, TYPE = "127.0.0.1", "_wyoming._tcp.local."
SET_INTERFACE_FLAGS, UP = 0x8914, 1
PATIENCE_SECONDS = 30


def program_at(address, port):
    with socket.create_connection((address, port), PATIENCE_SECONDS) as connection, connection.makefile("rwb") as file:
        write_event(Describe().event(), file)
        return Info.from_event(read_event(file)).tts[0].name


def main():
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
    changes = queue.SimpleQueue()
    with Zeroconf(interfaces=[HOST]) as zeroconf:
        ServiceBrowser(zeroconf, TYPE, [lambda name, state_change, **_: changes.put((state_change.name, name))])
        with launch(["--device=cpu", "--front-ends=2", "--wyoming-port=0", "--zeroconf"]) as server:
            seen = [changes.get(timeout=PATIENCE_SECONDS)]
            service = zeroconf.get_service_info(TYPE, seen[0][1], PATIENCE_SECONDS * 1000)
            assert service.parsed_addresses() == [HOST]
            program = program_at(HOST, service.port)
        while seen[-1][0] != "Removed":
            seen.append(changes.get(timeout=PATIENCE_SECONDS))
    changed = [change for change, _ in seen if change != "Updated"]
    print(json.dumps({"changes": changed, "program": program, "status": server.process.returncode}))


if __name__ == "__main__":
    main()
