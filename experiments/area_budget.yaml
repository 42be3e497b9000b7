name: area_budget
description: What is the fastest array within 0.04 mm²?
kernels: [fir, gemm, conv3x3, relu, spmv]
space:
  rows: {low: 2, high: 8}
  columns: {low: 2, high: 8}
  topology: [mesh, torus, two_hop_mesh, king_mesh]
  registers: [8, 16, 32]
  memory_tiles: [left, left_top, border, all]
  multipliers: [one_column, checkerboard, all]
  floating_point: [one_tile, one_column, checkerboard, all]
  float_bits: 32
  dividers: one_tile
  fmath: none
objectives: [time_us, area_mm2]
constraints: {area_mm2: {max: 0.04}}
search: {sampler: auto, trials: 60}
