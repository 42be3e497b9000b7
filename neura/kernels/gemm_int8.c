// A quantised fully connected layer: 8-bit products, 32-bit sums, then back to 8 bits.
// Sized by the defines M, N and K.
// inputs: a=-128..127 b=-128..127 bias=-4096..4096
#include <stdint.h>

#ifndef M
#define M 64
#endif
#ifndef N
#define N 64
#endif
#ifndef K
#define K 64
#endif

void kernel(const int8_t a[M][K], const int8_t b[K][N], const int32_t bias[N], int8_t c[M][N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      int32_t acc = bias[j];
      for (int k = 0; k < K; k++) acc += a[i][k] * b[k][j];
      acc = (acc + 512) >> 10;
      c[i][j] = acc > 127 ? 127 : acc < -128 ? -128 : acc;
    }
}
