name: quickstart
description: A first look at how size, links and mapper effort trade run time for area.
kernels: [fir, axpy, relu, gemv]
space:
  size: [2x2, 3x3, 4x4]
  topology: [mesh, king_mesh, torus]
  effort: [0.25, 1]
objectives: [time_us, area_mm2]
search: {sampler: grid}
