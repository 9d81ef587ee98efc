// Single passes over sequences. Each byte of output has one writer, except that the threads of `note_letters`
// may all set the same flag.

INLINE i64 first_of_thread() { return (i64)blockIdx.x * PASS_THREADS + threadIdx.x; }
INLINE i64 all_threads() { return (i64)gridDim.x * PASS_THREADS; }

INLINE void note_four(u8 *seen, u32 four) {
  seen[four & 255] = seen[four >> 8 & 255] = seen[four >> 16 & 255] = seen[four >> 24] = 1;
}

extern "C" __global__ void __launch_bounds__(PASS_THREADS) note_letters(LetterPass pass) {
  __shared__ u8 seen[LETTERS];
  seen[threadIdx.x] = 0;
  __syncthreads();
  for (i64 at = first_of_thread(); at < pass.count / 16; at += all_threads()) {
    uint4 letters = ((const uint4 *)pass.letters)[at];
    note_four(seen, letters.x);
    note_four(seen, letters.y);
    note_four(seen, letters.z);
    note_four(seen, letters.w);
  }
  if (first_of_thread() < pass.count % 16)
    seen[pass.letters[pass.count - 1 - first_of_thread()]] = 1;
  __syncthreads();
  if (seen[threadIdx.x])
    pass.out[threadIdx.x] = 1;
}

INLINE u32 recode_four(const u8 *code, u32 four) {
  return code[four & 255] | code[four >> 8 & 255] << 8 | code[four >> 16 & 255] << 16 |
         (u32)code[four >> 24] << 24;
}

extern "C" __global__ void __launch_bounds__(PASS_THREADS)
    recode_letters(const __grid_constant__ LetterPass pass) {
  __shared__ u8 code[LETTERS];
  code[threadIdx.x] = pass.code[threadIdx.x];
  __syncthreads();
  for (i64 at = first_of_thread(); at < pass.count / 16; at += all_threads()) {
    uint4 letters = ((const uint4 *)pass.letters)[at];
    ((uint4 *)pass.out)[at] = make_uint4(recode_four(code, letters.x), recode_four(code, letters.y),
                                         recode_four(code, letters.z), recode_four(code, letters.w));
  }
  i64 tail = pass.count - 1 - first_of_thread();
  if (first_of_thread() < pass.count % 16)
    pass.out[tail] = code[pass.letters[tail]];
}

extern "C" __global__ void __launch_bounds__(PASS_THREADS) gather_items(Gather gather) {
  for (i64 item = blockIdx.x; item < gather.items; item += gridDim.x) {
    i64 from = gather.starts[item] * gather.element_bytes, to = gather.offsets[item] * gather.element_bytes;
    i64 bytes = gather.offsets[item + 1] * gather.element_bytes - to;
    for (i64 at = threadIdx.x; at < bytes; at += PASS_THREADS)
      gather.to[to + at] = from < 0 ? gather.filler : gather.from[from + at];
  }
}
