kernels: [scale.c, total.c]
space:
  size: [2x2, 3x3]
  multipliers: [all, none]
  sort_strategy: [critical-path, topological]
  unroll: 2
constraints: {area_mm2: {max: 5}}
search: {sampler: grid}
