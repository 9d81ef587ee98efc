// The methods for finding out why a kernel, or this installation, misbehaves.
#include "protocol/table/rows.h"

#define ENTRY_PARAM                                                                                          \
  { "entry", GM_PARAM_TEXT, 0, "the kernel's name, such as fill or fill<float>", "the only one" }

static const GmParam kernel_params[] = {
    {"source", GM_PARAM_SOURCE, GM_REQUIRED | GM_POSITIONAL,
     "CUDA C++ with no host code; the command also takes a file"},
    {"arguments", GM_PARAM_ARGUMENTS, GM_POSITIONAL,
     "an array for each pointer, and a number or 0-d array for each other parameter"},
    ENTRY_PARAM,
    {"grid", GM_PARAM_SHAPE, GM_POSITIVE, "blocks along x, y and z", "1"},
    {"block", GM_PARAM_SHAPE, GM_POSITIVE, "threads of a block along x, y and z", "1"},
    {"shared", GM_PARAM_INTEGER, GM_NOT_NEGATIVE, "bytes of dynamic shared memory for a block", "0"},
    {"sanitize", GM_PARAM_FLAG, 0,
     "run again under compute-sanitizer, to find stray accesses, races and divergent barriers"},
    {"repeat", GM_PARAM_INTEGER, GM_POSITIVE,
     "run this many times from the same arguments, and say whether the runs differ", "1"},
    {NULL},
};

static const GmResultKey kernel_results[] = {
    {"arrays", "a list: the array arguments afterwards"},
    {"output", "what the kernel printed"},
    {"warnings", "the compiler's, if any"},
    {"occupancy", "as the method of that name gives it"},
    {"repeat", "with `repeat`: runs, how many differ from the first, and the argument, index and values of "
               "the first difference"},
    {"sanitizer", "with `sanitize`: whether it ran, or its problem; and findings, each with kind, message, "
                  "line, thread, block and address"},
    {NULL},
};

static const GmParam occupancy_params[] = {
    {"source", GM_PARAM_SOURCE, GM_POSITIONAL,
     "CUDA C++, from which the registers and static shared memory are taken"},
    ENTRY_PARAM,
    {"block", GM_PARAM_SHAPE, GM_REQUIRED | GM_POSITIVE, "threads in a block"},
    {"blocks", GM_PARAM_SHAPE, GM_POSITIVE, "blocks in the grid", "as many as are resident"},
    {"registers", GM_PARAM_INTEGER, GM_NOT_NEGATIVE, "of a thread", "too few to matter"},
    {"shared", GM_PARAM_INTEGER, GM_NOT_NEGATIVE,
     "bytes of shared memory for a block; with `source`, the dynamic part", "0"},
    {"arch", GM_PARAM_TEXT, 0, "a GPU that need not be here: sm_20 to sm_121", "the device's"},
    {"sms", GM_PARAM_INTEGER, GM_POSITIVE, "its multiprocessors", "the device's; 1 with `arch`"},
    {NULL},
};

static const GmResultKey occupancy_results[] = {
    {"resident", "blocks that run at once on the whole GPU"},
    {"per_sm", "blocks that a multiprocessor holds; 0 if one does not fit"},
    {"waiting", "blocks that start only when others end"},
    {"waves", "how many times the GPU is filled"},
    {"limit", "what sets per_sm: threads, blocks, registers, shared or barriers"},
    {"limits", "the blocks that each of those would allow"},
    {"warp_share", "the share of a multiprocessor's warps that those blocks take"},
    {"registers", "of a thread"},
    {"shared", "bytes for a block"},
    {"gpu",
     "its arch, generation and sms, and the threads, blocks, registers and shared bytes of a multiprocessor"},
    {NULL},
};

static const GmParam no_params[] = {{NULL}};

static const GmResultKey doctor_results[] = {
    {"healthy", "false if any check failed"},
    {"checks", "each with name, state (ok, warning or failed) and finding"},
    {NULL},
};

const GmMethod gm_diagnosis_methods[] = {
    {"kernel", "kernel", "Run your own CUDA kernel, and explain how it fails",
     "gpumat kernel examples/kernels/slope_faulty.cu x.csv x.csv 1000 --grid 4 --block 256 --sanitize",
     kernel_params, kernel_results},
    {"occupancy", "occupancy", "Say how many blocks of a kernel run at once, and why",
     "gpumat occupancy --arch sm_30 --sms 2 --block 128 --blocks 50", occupancy_params, occupancy_results},
    {"doctor", "doctor", "Check the socket, driver, toolkit and cache, and say what to mend", "gpumat doctor",
     no_params, doctor_results},
    {NULL},
};
