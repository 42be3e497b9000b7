"""Runs what the compiler made on inputs other than those that it saw."""

from neura.execution import phased


def runs_of_every_variant(partitions, inputs, max_waves=100_000):
    for partition in partitions:
        for turn in range(max(len(phase.variants) for phase in partition.phases)):
            functions = [
                phase.variants[turn % len(phase.variants)].graph.function for phase in partition.phases
            ]
            yield phased.interpret(
                partition.interface, functions, partition.sequence, inputs, max_waves=max_waves
            )
