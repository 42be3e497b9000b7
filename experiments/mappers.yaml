name: mappers
description: How much does the mapping heuristic matter?
kernels: [fir, gemv, conv3x3, biquad]
space:
  topology: [mesh, king_mesh]
  mapper: [anneal, heuristic]
  effort: [0.25, 1, 4]
seeds: 3  # so that a lucky seed does not decide
objectives: [cycles, ii_per_iteration]
search: {sampler: grid}
