int total(const int x[64]) {
  int sum = 0;
  for (int i = 0; i < 64; i++) sum += x[i];
  return sum;
}
