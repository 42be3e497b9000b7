name: keyword_model
description: Which array runs an int8 keyword model fastest for its area?
kernels: [keyword_model]  # or your own: [model.tflite]
space:
  size: [2x2, 3x3, 4x4]
  topology: [mesh, king_mesh]
  registers: [16, 32]
  config_words: [16, 32]
objectives: [time_us, area_mm2]
search: {sampler: auto, trials: 24}
