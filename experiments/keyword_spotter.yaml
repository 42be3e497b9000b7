name: keyword_spotter
description: Which array spots keywords at 50 frames a second, for the least power and area?
kernels: [keyword_spotter]
space:
  size: [2x2, 2x3, 3x3, 4x4]
  topology: [mesh, king_mesh]
  registers: [8, 16]
  config_words: [32, 64]
  memory_bytes: [auto, 16KB]  # the smaller streams the classifier's weights from DRAM
rate_hz: 50
objectives: [power_mw, area_mm2]
search: {sampler: auto, trials: 16}
