"""Reads two square f32 matrices, then obeys one byte at a time: r multiplies, and g gives the result."""

import sys

import numpy

size = int(sys.argv[1])
source, sink = sys.stdin.buffer, sys.stdout.buffer
a, b = (
    numpy.frombuffer(source.read(4 * size * size), numpy.float32).reshape(size, size).copy()
    for _ in range(2)
)
c = numpy.empty_like(a)
while command := source.read(1):
    if command == b"r":
        numpy.matmul(a, b, out=c)
    sink.write(command if command == b"r" else c.tobytes())
    sink.flush()
