"""Only the sizes of C's integers, which is all that some packages, such as SymPy, want of it."""

import struct

c_int, c_long, c_longlong, c_size_t, c_void_p = "ilqNP"
sizeof = struct.calcsize
