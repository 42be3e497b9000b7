#define N 512
void kernel(const T image[N][N], const T weights[3][3], T out[N][N]) {
  for (int y = 1; y < N - 1; y++)
    for (int x = 1; x < N - 1; x++) {
      T sum = 0;
      for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) sum += image[y + i - 1][x + j - 1] * weights[i][j];
      out[y][x] = sum;
    }
}
