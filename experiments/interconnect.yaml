name: interconnect
description: Which links pay for their area?
kernels: [gemm, conv3x3, sobel, bicg]
space:
  size: [4x4, 6x6]
  topology: [ring, mesh, torus, two_hop_mesh, king_mesh]
  link_latency: [1, 2]
  config_words: 32
objectives: [time_us, area_mm2, energy_nj]
search: {sampler: grid}
