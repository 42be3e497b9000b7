name: heterogeneity
description: Which tiles need multipliers, floating point and memory?
kernels: [fir, gemm, axpy, biquad, normalize]
space:
  multipliers: [one_tile, one_column, checkerboard, all]
  floating_point: [one_tile, one_column, checkerboard, all]
  memory_tiles: [left, left_top, all]
  dividers: one_tile
  fmath: none
objectives: [time_us, area_mm2]
search: {sampler: grid}
