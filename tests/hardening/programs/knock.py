"""knock.py ADDRESS MESSAGE, both in hexadecimal: prints how many bytes and files come back."""

import contextlib
import socket
import sys

reply, files = b"", []
with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
    connection.connect(bytes.fromhex(sys.argv[1]))
    with contextlib.suppress(BrokenPipeError, ConnectionResetError):
        connection.send(bytes.fromhex(sys.argv[2]))
        reply, files, _, _ = socket.recv_fds(connection, 1 << 16, 1)
print(len(reply), len(files))
