"""Moves the test run into a network namespace that has loopback alone: Orthanc and DCMTK listen on every interface."""

import ctypes
import fcntl
import os
import socket
import struct
import sys
from pathlib import Path

from tests.needs import require

_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 0x1


def enter():
    """Call before any thread starts. Does nothing where the system does not allow it."""
    if sys.platform != "linux":
        return
    user, group = os.getuid(), os.getgid()
    if ctypes.CDLL(None).unshare(_CLONE_NEWNET | (_CLONE_NEWUSER if user else 0)):
        return
    if user:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def require_loopback_only():
    """For a test that starts a program which listens on every interface."""
    interfaces = socket.if_nameindex()
    require(sys.platform == "linux" and [name for _, name in interfaces] == ["lo"], "a network namespace of its own")
