// A quantised convolution layer with ReLU, channels last, without padding.
// Sized by the defines HEIGHT and WIDTH (of the output), CHANNELS, FILTERS and WINDOW.
// inputs: in=-128..127 weights=-128..127 bias=-4096..4096
#include <stdint.h>

#ifndef HEIGHT
#define HEIGHT 14
#endif
#ifndef WIDTH
#define WIDTH 14
#endif
#ifndef CHANNELS
#define CHANNELS 16
#endif
#ifndef FILTERS
#define FILTERS 16
#endif
#ifndef WINDOW
#define WINDOW 3
#endif

void kernel(const int8_t in[HEIGHT + WINDOW - 1][WIDTH + WINDOW - 1][CHANNELS],
            const int8_t weights[FILTERS][WINDOW][WINDOW][CHANNELS], const int32_t bias[FILTERS],
            int8_t out[HEIGHT][WIDTH][FILTERS]) {
  for (int y = 0; y < HEIGHT; y++)
    for (int x = 0; x < WIDTH; x++)
      for (int f = 0; f < FILTERS; f++) {
        int32_t acc = bias[f];
        for (int dy = 0; dy < WINDOW; dy++)
          for (int dx = 0; dx < WINDOW; dx++)
            for (int c = 0; c < CHANNELS; c++) acc += in[y + dy][x + dx][c] * weights[f][dy][dx][c];
        acc = (acc + 512) >> 10;
        out[y][x][f] = acc > 127 ? 127 : acc < 0 ? 0 : acc;
      }
}
