"""ONNX Runtime as an engine.

`engine` implements the protocol. `graph` builds a stage's graph, `int8` quantises its weights, and
`precision` checks that this processor computes int8 exactly.
"""
