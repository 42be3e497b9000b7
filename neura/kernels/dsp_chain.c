// A receiver in Q15: mix down to I and Q, low-pass filter and decimate, then smooth the power.
// Sized by the defines SAMPLES, TAPS and DECIMATION.
// inputs: x=-32767..32767 cosine=-32767..32767 sine=-32767..32767 taps=-1024..1024
#include <stdint.h>

#ifndef SAMPLES
#define SAMPLES 2048
#endif
#ifndef TAPS
#define TAPS 32
#endif
#ifndef DECIMATION
#define DECIMATION 4
#endif
#define OUTPUTS ((SAMPLES - TAPS) / DECIMATION + 1)
#define PERIOD 64

void kernel(const int16_t x[SAMPLES], const int16_t cosine[PERIOD], const int16_t sine[PERIOD],
            const int16_t taps[TAPS], int32_t envelope[OUTPUTS]) {
  int16_t in_phase[SAMPLES], quadrature[SAMPLES];
  for (int n = 0; n < SAMPLES; n++) {
    in_phase[n] = (x[n] * cosine[n % PERIOD]) >> 15;
    quadrature[n] = (x[n] * sine[n % PERIOD]) >> 15;
  }
  int32_t level = 0;
  for (int m = 0; m < OUTPUTS; m++) {
    int32_t i = 0, q = 0;
    for (int t = 0; t < TAPS; t++) {
      i += taps[t] * in_phase[m * DECIMATION + t];
      q += taps[t] * quadrature[m * DECIMATION + t];
    }
    i >>= 17;
    q >>= 17;
    level += (i * i + q * q - level) >> 3;
    envelope[m] = level;
  }
}
