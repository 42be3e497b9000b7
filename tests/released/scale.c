void scale(int x[32]) {
  for (int i = 0; i < 32; i++) x[i] *= x[i];
}
