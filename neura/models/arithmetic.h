// What generated models call. Fixed-point numbers round as gemmlowp's do, since LiteRT's kernels use those.
// Qm.n has m integer and n fractional bits. Each 64-bit product is a `mul` and a `mul_high` on 32-bit words.

#include <math.h>
#include <stdint.h>

static inline int32_t select_int(int32_t test, int32_t a, int32_t b) { return test ? a : b; }
static inline float select_float(int32_t test, float a, float b) { return test ? a : b; }
static inline int32_t max_int(int32_t a, int32_t b) { return a > b ? a : b; }
static inline int32_t min_int(int32_t a, int32_t b) { return a < b ? a : b; }
static inline int32_t high_product(int32_t a, int32_t b) { return (int64_t)a * b >> 32; }

// Halves go away from zero. Unlike `roundf`, this needs no `fmath` unit.
static inline int32_t nearest_int(float x) {
  int32_t whole = x;
  return whole + (int32_t)(2 * (x - whole));
}

// a * b / 2^31, with halves rounded up.
static inline int32_t fixed_product(int32_t a, int32_t b) { return ((int64_t)a * b + (1 << 30)) >> 31; }

// x / 2^bits, with halves rounded away from zero.
static inline int32_t rounding_shift(int32_t x, int32_t bits) {
  int32_t mask = (1u << bits) - 1;
  return (x >> bits) + ((x & mask) > (mask >> 1) + (x < 0));
}

static inline int32_t saturating_shift(int32_t x, int32_t bits) {
  return x > INT32_MAX >> bits ? INT32_MAX : x < INT32_MIN >> bits ? INT32_MIN : (int32_t)((uint32_t)x << bits);
}

// x * multiplier * 2^(exponent - 31), rounded twice.
static inline int32_t rescale(int32_t x, int32_t multiplier, int32_t exponent) {
  return rounding_shift(fixed_product((uint32_t)x << max_int(exponent, 0), multiplier), max_int(-exponent, 0));
}

// 1 / (1 + x) for x from 0 to 1, both in Q0.31: three Newton-Raphson steps from 48/17 - 32/17 * d.
static inline int32_t reciprocal_of_one_plus(int32_t x) {
  int32_t half = ((uint32_t)x + (1u << 31)) >> 1;
  int32_t estimate = 1515870810 + fixed_product(half, -1010580540);  // Q2.29
#define REFINE estimate += saturating_shift(fixed_product(estimate, (1 << 29) - fixed_product(half, estimate)), 2)
  REFINE, REFINE, REFINE;
#undef REFINE
  return saturating_shift(estimate, 1);
}

// The reciprocal of x once its leading one is worth 1.
static inline int32_t normalised_reciprocal(int32_t x) {
  return reciprocal_of_one_plus((uint32_t)x << __builtin_clz(x) & INT32_MAX);
}

// log(x) from Q12.19 to Q5.26, for x of at least 1: a power of 2^(1/4), and a Pade approximant for the rest.
static inline int32_t fixed_log(int32_t x) {
  const int32_t root_half = 1518500250, fourth_root_half = 1805811301, quarter = 1 << 23;
  int32_t zeros = __builtin_clz(x), other_zeros = __builtin_clz(fixed_product(x, root_half));
  int32_t rest = min_int(saturating_shift(fixed_product(x << (zeros - 1), root_half), 1),
                         saturating_shift(x, other_zeros - 1));
  int32_t twos = max_int((12 - zeros) * 4 * quarter + quarter, (13 - other_zeros) * 4 * quarter - quarter);
  int32_t mean = ((uint32_t)rest + fourth_root_half + 1) >> 1, gap = 2 * (rest - fourth_root_half);
  int32_t square = fixed_product(gap, gap);
  int32_t above = fixed_product(gap, rest) + fixed_product(fixed_product(gap, square), 117049297);
  int32_t below = fixed_product(mean, 1057819769 + gap + fixed_product(square, 127690142));
  int32_t ratio = fixed_product(rounding_shift(above, 6), reciprocal_of_one_plus(below + fixed_product(gap, 638450708)));
  return 2 * (fixed_product(twos, 1488522236) + ratio);
}

// 1 / sqrt(x) is `inverse_root_multiplier(x)` * 2^(`inverse_root_exponent(x)` - 31), for x below 2^29.
static inline int32_t root_headroom(int32_t x) { return (__builtin_clz(max_int(x, 2)) - 1) / 2 - 1; }
static inline int32_t inverse_root_exponent(int32_t x) { return x > 1 ? min_int(root_headroom(x) - 11, 0) : 0; }
static inline int32_t inverse_root_step(int32_t estimate, int32_t half) {  // Newton-Raphson, in Q3.28
  int32_t cube = saturating_shift(fixed_product(fixed_product(estimate, estimate), estimate), 6);
  return saturating_shift(fixed_product(3 << 27, estimate) - fixed_product(half, cube), 3);
}
static inline int32_t inverse_root_half(int32_t x) { return rounding_shift(x << 2 * root_headroom(x) >> 1, 1); }
static inline int32_t inverse_root_multiplier(int32_t x, int32_t estimate) {
  return x > 1 ? fixed_product(estimate, 1518500250) << max_int(root_headroom(x) - 11, 0) : INT32_MAX;
}

// The sums of eight channels, whose weights share a word. Each member holds two, 32 bits apart, in 24 bits each. A
// bias keeps them positive, so that neither borrows from the other. `b` and `d` lie a byte higher, as their weights do.
typedef struct { uint64_t a, b, c, d; } packed_sums;
#define SUM_BIAS (1 << 23)
#define TWO_WEIGHTS 0xff000000ffull

// The weights are stored plus 128, which adds 128 times the vector's `total` to each sum.
static inline packed_sums no_products(int32_t total) {
  uint64_t both = (SUM_BIAS - 128 * (int64_t)total) * 0x100000001ull;
  return (packed_sums){both, both << 8, both, both << 8};
}

static inline packed_sums add_products(packed_sums sums, uint64_t weights, int64_t x) {
  return (packed_sums){sums.a + (weights & TWO_WEIGHTS) * x, sums.b + (weights & TWO_WEIGHTS << 8) * x,
                       sums.c + (weights >> 16 & TWO_WEIGHTS) * x, sums.d + (weights >> 16 & TWO_WEIGHTS << 8) * x};
}

static inline void store_sums(packed_sums sums, int32_t *biased) {
  typedef uint64_t __attribute__((may_alias)) pair;
  pair *pairs = (pair *)biased;
  pairs[0] = sums.a, pairs[1] = sums.b >> 8, pairs[2] = sums.c, pairs[3] = sums.d >> 8;
}
