// A context switch that saves only what a call must preserve. swapcontext makes a system call each time, and
// a kernel switches at every shuffle.
#include "double.h"

#include <string.h>

#if defined(__x86_64__)

// Six registers, the address to return to, and a slot that aligns the stack as a call would.
enum { FRAME_WORDS = 8, RETURN_WORD = 6 };

__asm__(".text\n"
        ".globl fibre_switch\n"
        ".type fibre_switch, @function\n"
        "fibre_switch:\n"
        "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "  mov %rsp, (%rdi)\n"
        "  mov %rsi, %rsp\n"
        "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "  ret\n");

#elif defined(__aarch64__)

enum { FRAME_WORDS = 20, RETURN_WORD = 11 };

__asm__(
    ".text\n"
    ".globl fibre_switch\n"
    ".type fibre_switch, %function\n"
    "fibre_switch:\n"
    "  stp x19, x20, [sp, #-160]!; stp x21, x22, [sp, #16]; stp x23, x24, [sp, #32]\n"
    "  stp x25, x26, [sp, #48]; stp x27, x28, [sp, #64]; stp x29, x30, [sp, #80]\n"
    "  stp d8, d9, [sp, #96]; stp d10, d11, [sp, #112]; stp d12, d13, [sp, #128]; stp d14, d15, [sp, #144]\n"
    "  mov x2, sp; str x2, [x0]\n"
    "  mov sp, x1\n"
    "  ldp d8, d9, [sp, #96]; ldp d10, d11, [sp, #112]; ldp d12, d13, [sp, #128]; ldp d14, d15, [sp, #144]\n"
    "  ldp x25, x26, [sp, #48]; ldp x27, x28, [sp, #64]; ldp x29, x30, [sp, #80]\n"
    "  ldp x21, x22, [sp, #16]; ldp x23, x24, [sp, #32]; ldp x19, x20, [sp], #160\n"
    "  ret\n");

#endif

void *fibre_prepare(char *stack, size_t bytes, void (*start)(void)) {
  void **frame = (void **)(stack + bytes) - FRAME_WORDS;
  memset(frame, 0, FRAME_WORDS * sizeof *frame);
  memcpy(&frame[RETURN_WORD], &start, sizeof start);
  return frame;
}
