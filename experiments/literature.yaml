name: literature
description: How do arrays after HyCUBE, ADRES, VectorCGRA and OpenEdgeCGRA compare?
kernels: [fir, gemv, relu, histogram, sobel]
space:
  architecture: [arrays/hycube.yaml, arrays/adres.yaml, arrays/vectorcgra.yaml, arrays/openedge.yaml]
search: {sampler: grid}
