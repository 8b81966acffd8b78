"""The Python side of message passing on a symmetric matrix or a graph."""
