// Edit distance (Myers' algorithm, in Hyyro's form) or the longest common subsequence, 32 cells to a word. A
// thread owns a pair, its score and its own carries. It holds one column of a strip of WORDS x 32 pattern
// letters in registers, as the differences between neighbouring cells, and sweeps that along the text.
// The source defines IS_LCS, PLANES, WORDS and HAS_STRIPS first.

INLINE u32 window(u32 low, u32 high, int shift) { return (u32)(((u64)high << 32 | low) >> shift); }

// ---- Packing: a thread owns 32 letters. Words past the end are zero, since strips read a little beyond it.

INLINE void pack_four(const u8 *code, u32 four, int at, u32 *planes) {
  u32 codes = code[four & 255] | code[four >> 8 & 255] << 8 | code[four >> 16 & 255] << 16 |
              (u32)code[four >> 24] << 24;
#pragma unroll
  for (int plane = 0; plane < PLANES; plane++) // the product moves each byte's bit into the top four
    planes[plane] |= (codes >> plane & 0x01010101) * 0x10204080 >> 28 << at;
}

extern "C" __global__ void __launch_bounds__(PASS_THREADS)
    pack_letters(const __grid_constant__ LetterPass pass) {
  __shared__ u8 code[LETTERS];
  code[threadIdx.x] = pass.code[threadIdx.x];
  __syncthreads();
  for (i64 word = (i64)blockIdx.x * PASS_THREADS + threadIdx.x; word < pass.count / 32 + MOST_WORDS + 2;
       word += (i64)gridDim.x * PASS_THREADS) {
    u32 planes[PLANES] = {};
    if (word < pass.count / 32) {
#pragma unroll
      for (int half = 0; half < 2; half++) {
        uint4 letters = ((const uint4 *)pass.letters)[2 * word + half];
        pack_four(code, letters.x, 16 * half, planes);
        pack_four(code, letters.y, 16 * half + 4, planes);
        pack_four(code, letters.z, 16 * half + 8, planes);
        pack_four(code, letters.w, 16 * half + 12, planes);
      }
    } else {
      for (i64 at = 32 * word; at < pass.count; at++)
#pragma unroll
        for (int plane = 0; plane < PLANES; plane++)
          planes[plane] |= (code[pass.letters[at]] >> plane & 1u) << at % 32;
    }
#pragma unroll
    for (int plane = 0; plane < PLANES; plane++)
      ((u32 *)pass.out)[word * PLANES + plane] = planes[plane];
  }
}

// ---- One strip

typedef struct {
  u32 pattern[WORDS][PLANES];
  u32 rises[WORDS], falls[WORDS]; // down the column. For LCS, `rises` has a 0 where the length grows.
} Strip;

// What crosses a strip's first or last row, for each of 32 letters. For LCS, `rises` is the sum's carry.
typedef struct {
  u32 rises, falls;
} Crossing;

INLINE void load_letters(const u32 *planes, i64 position, u32 *words) {
  const u32 *at = planes + (position >> 5) * PLANES;
#pragma unroll
  for (int plane = 0; plane < PLANES; plane++)
    words[plane] = window(__ldg(at + plane), __ldg(at + PLANES + plane), (int)position & 31);
}

// sum += addend + carry, over all words. Gives the carry out.
INLINE u32 add_words(u32 *sum, const u32 *addend, u32 carry) {
#pragma unroll
  for (int word = 0; word < WORDS; word++) {
    u64 wide = (u64)sum[word] + addend[word] + carry;
    sum[word] = (u32)wide;
    carry = (u32)(wide >> 32);
  }
  return carry;
}

INLINE u32 equal_letters(const Strip &strip, int word, const u32 *letter) {
  u32 unequal = 0;
#pragma unroll
  for (int plane = 0; plane < PLANES; plane++)
    unequal |= strip.pattern[word][plane] ^ letter[plane];
  return ~unequal;
}

// Crossings come and go in the top bit.
INLINE Crossing step_lcs(Strip &strip, const u32 *letter, Crossing in) {
  u32 matched[WORDS], sum[WORDS];
#pragma unroll
  for (int word = 0; word < WORDS; word++)
    sum[word] = matched[word] = strip.rises[word] & equal_letters(strip, word, letter);
  u32 carry = add_words(sum, strip.rises, in.rises >> 31);
#pragma unroll
  for (int word = 0; word < WORDS; word++)
    strip.rises[word] = sum[word] | (strip.rises[word] & ~matched[word]);
  return {carry << 31, 0};
}

INLINE Crossing step_edit(Strip &strip, const u32 *letter, Crossing across) {
  u32 free_step[WORDS], sum[WORDS];
#pragma unroll
  for (int word = 0; word < WORDS; word++) {
    free_step[word] = equal_letters(strip, word, letter) | (word == 0 ? across.falls >> 31 : 0);
    sum[word] = free_step[word] & strip.rises[word];
  }
  add_words(sum, strip.rises, 0);
#pragma unroll
  for (int word = 0; word < WORDS; word++) {
    u32 rises = strip.rises[word], falls = strip.falls[word];
    u32 level = (sum[word] ^ rises) | free_step[word], ready = free_step[word] | falls;
    Crossing own = {falls | ~(level | rises), rises & level};
    u32 above_rises = window(across.rises, own.rises, 31), above_falls = window(across.falls, own.falls, 31);
    strip.rises[word] = above_falls | ~(ready | above_rises);
    strip.falls[word] = above_rises & ready;
    across = own;
  }
  return across;
}

INLINE Crossing sweep_letters(Strip &strip, const u32 *text, int count, Crossing in) {
  Crossing out = {0, 0};
#pragma unroll 4
  for (int shift = 31; shift >= 32 - count; shift--) {
    u32 letter[PLANES];
#pragma unroll
    for (int plane = 0; plane < PLANES; plane++)
      letter[plane] = (u32)((i32)(text[plane] << shift) >> 31);
    Crossing own = {in.rises << shift, in.falls << shift};
    if (!HAS_STRIPS)
      own = {IS_LCS ? 0 : ~0u, 0};
    own = IS_LCS ? step_lcs(strip, letter, own) : step_edit(strip, letter, own);
    out = {out.rises >> 1 | (own.rises & 1u << 31), out.falls >> 1 | (own.falls & 1u << 31)};
  }
  return {out.rises >> (32 - count), out.falls >> (32 - count)};
}

// What the first `rows` cells of the last column add to the score.
INLINE int strip_score(const Strip &strip, int rows) {
  int score = 0;
#pragma unroll
  for (int word = 0; word < WORDS; word++) {
    int left = rows - 32 * word;
    u32 mask = left >= 32 ? ~0u : left > 0 ? (1u << left) - 1 : 0;
    score += IS_LCS ? __popc(~strip.rises[word] & mask)
                    : __popc(strip.rises[word] & mask) - __popc(strip.falls[word] & mask);
  }
  return score;
}

// ---- Pairs

typedef struct {
  i64 start;
  int length;
} Stretch;

INLINE Stretch item_of(const BitSide &side, i64 item) {
  item += side.first_item;
  if (!side.offsets)
    return {item * side.length, (int)side.length};
  return {side.offsets[item], (int)(side.offsets[item + 1] - side.offsets[item])};
}

INLINE int score_pair(const BitPairs &pairs, Stretch pattern, Stretch text) {
  int score = IS_LCS ? 0 : text.length;
  for (int row = 0; row < pattern.length && !(row > 0 && is_stopped(pairs.status)); row += 32 * WORDS) {
    Strip strip;
#pragma unroll
    for (int word = 0; word < WORDS; word++) {
      load_letters(pairs.pattern.planes, pattern.start + row + 32 * word, strip.pattern[word]);
      strip.rises[word] = ~0u;
      strip.falls[word] = 0;
    }
    u64 *carries = pairs.carries + (i64)blockIdx.x * BIT_THREADS + threadIdx.x;
    for (int column = 0; column < text.length; column += 32, carries += (i64)gridDim.x * BIT_THREADS) {
      u32 letters[PLANES];
      load_letters(pairs.text.planes, text.start + column, letters);
      u64 in = HAS_STRIPS && row > 0 ? *carries : IS_LCS ? 0 : ~0u;
      Crossing out = sweep_letters(strip, letters, min(32, text.length - column), {(u32)in, (u32)(in >> 32)});
      if (HAS_STRIPS && row + 32 * WORDS < pattern.length)
        *carries = (u64)out.falls << 32 | out.rises;
    }
    score += strip_score(strip, pattern.length - row);
  }
  return score;
}

extern "C" __global__ void __launch_bounds__(BIT_THREADS) score_pairs(BitPairs pairs) {
  for (i64 pair = pairs.from + (i64)blockIdx.x * BIT_THREADS + threadIdx.x; pair < pairs.to;
       pair += (i64)gridDim.x * BIT_THREADS) {
    i64 pattern = pair / pairs.text.items, text = pair - pattern * pairs.text.items;
    text = pairs.order ? pairs.order[text] : text;
    pattern = pairs.is_zipped ? text : pattern;
    pairs.scores[pattern * pairs.pattern.score_stride + text * pairs.text.score_stride] =
        score_pair(pairs, item_of(pairs.pattern, pattern), item_of(pairs.text, text));
  }
}
