// Division by a whole constant d from 2 to 4096, with the bits of IEEE division and no branch.
//
// q = x * (1/d) is within two units in the last place of x/d, so the excess q*d - x is a small whole number
// of those units, and exact. Taking excess * (1/d) from q then misses x/d by under 2^-21 units before
// rounding, while x/d is either a tie or at least 1/(4d) units from one. Ties need an even d and a subnormal
// quotient; their excess is d/2 units. So for an even d the correction is first rounded, scaled clear of
// underflow: that gives exactly half a unit if d * (1/d) rounds to 1, which the printer checks. An infinite x
// makes the excess NaN, which fmin turns into a number.

#define DIVIDE_BY_WHOLE(T, f, SCALE, LARGEST)                                                                \
  INLINE T divide_##T(T x, int d) {                                                                          \
    const T inverse = 1 / (T)d, q = x * inverse;                                                             \
    if ((d & (d - 1)) == 0)                                                                                  \
      return q;                                                                                              \
    const T excess = fma##f(q, (T)d, -x);                                                                    \
    return d % 2 ? fma##f(fmin##f(excess, LARGEST), -inverse, q)                                             \
                 : fma##f(fmin##f(excess * (inverse * SCALE), LARGEST), -1 / SCALE, q);                      \
  }

DIVIDE_BY_WHOLE(f32, f, 0x1p23f, 0x1.fffffep127f)
DIVIDE_BY_WHOLE(f64, , 0x1p52, 0x1.fffffffffffffp1023)
