#include "protocol/table/rows.h"

const char *const gm_dtype_choices[] = {"bool",    "int8",    "int16",  "int32",  "int64",
                                        "uint8",   "uint16",  "uint32", "uint64", "float16",
                                        "float32", "float64", NULL};

const GmParam gm_job_params[] = {
    {"device", GM_PARAM_TEXT, 0, "auto, gpu (never falls back), cuda:N, cpu, or reference (plain loops)",
     "auto"},
    {"timeout", GM_PARAM_NUMBER, GM_POSITIVE, "give up after this many seconds, waiting included"},
    {"keep", GM_PARAM_TEXT, 0, "keep the main result in the daemon under this name, and do not return it"},
    {"progress", GM_PARAM_FLAG, 0, "report progress while the job runs"},
    {"explain", GM_PARAM_FLAG, 0, "say how the job was run"},
    {"force", GM_PARAM_TEXT, 0, "pick a kernel and its sizes, as PLAN,KEY=N,...; for tests and tuning"},
    {"reply_buffer", GM_PARAM_INTEGER, GM_POSITIVE | GM_WIRE_ONLY,
     "write large result arrays into this registered buffer"},
    {"reply_offset", GM_PARAM_INTEGER, GM_NOT_NEGATIVE | GM_WIRE_ONLY, "from this byte of it on", "0"},
    {"reply_bytes", GM_PARAM_INTEGER, GM_NOT_NEGATIVE | GM_WIRE_ONLY, "using at most so many bytes",
     "the rest"},
    {NULL},
};

const GmParam gm_request_params[] = {
    {"fds", GM_PARAM_INTEGER, GM_NOT_NEGATIVE | GM_WIRE_ONLY, "how many descriptors come with the request",
     "0"},
    {"reply_fds", GM_PARAM_FLAG, GM_WIRE_ONLY, "large arrays in the reply may come as descriptors"},
    {NULL},
};
