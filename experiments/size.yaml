name: size
description: How large an array can these kernels use?
kernels: [fir, gemm, conv3x3, jacobi2d, histogram, spmv]
space:
  size: [2x2, 2x4, 3x3, 4x4, 4x6, 6x6, 8x8]
  config_words: 32
objectives: [time_us, area_mm2]
search: {sampler: grid}
