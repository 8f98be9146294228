"""Sets up and drops a Ceph client, without connecting, for argv[1] seconds: real C++ at length."""

import ctypes
import sys
import time

rados = ctypes.CDLL("librados.so.2")
end = time.process_time() + float(sys.argv[1])
while time.process_time() < end:
    client = ctypes.c_void_p()
    if rados.rados_create(ctypes.byref(client), None):
        sys.exit("rados_create failed")
    rados.rados_shutdown(client)
