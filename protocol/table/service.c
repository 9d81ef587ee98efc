// The methods that the daemon answers itself.
#include "protocol/table/rows.h"

static const GmParam no_params[] = {{NULL}};

static const GmParam name_params[] = {
    {"name", GM_PARAM_TEXT, GM_REQUIRED | GM_POSITIONAL, "the kept array's name"},
    {NULL},
};

static const GmParam get_params[] = {
    {"name", GM_PARAM_TEXT, GM_REQUIRED | GM_POSITIONAL, "the kept array's name"},
    {"labels", GM_PARAM_FLAG, GM_WIRE_ONLY, "fetch the `labels` that were put with it instead"},
    {NULL},
};

static const GmParam put_params[] = {
    {"name", GM_PARAM_TEXT, GM_REQUIRED | GM_POSITIONAL,
     "the name to keep it under; an earlier array is replaced"},
    {"x", GM_PARAM_ARRAY, GM_REQUIRED | GM_POSITIONAL, "the array to keep"},
    {"labels", GM_PARAM_ARRAY, GM_WIRE_ONLY,
     "text to keep with it: the name of each row, followed by a line end"},
    {NULL},
};

static const GmParam cancel_params[] = {
    {"job", GM_PARAM_INTEGER, GM_POSITIONAL | GM_NOT_NEGATIVE, "a job's number, from `jobs`"},
    {"id", GM_PARAM_INTEGER, GM_WIRE_ONLY | GM_NOT_NEGATIVE, "or the id of a request on this connection"},
    {NULL},
};

static const GmParam unregister_params[] = {
    {"buffer", GM_PARAM_INTEGER, GM_REQUIRED | GM_POSITIVE | GM_WIRE_ONLY, "its number, from `register`"},
    {NULL},
};

static const GmResultKey buffer_results[] = {
    {"buffer", "its number on this connection"},
    {"bytes", "its size"},
    {NULL},
};

static const GmResultKey kept_results[] = {
    {"name", "the array's name"},
    {"bytes", "its size"},
    {NULL},
};

static const GmResultKey get_results[] = {{"value", "the array"}, {NULL}};

static const GmResultKey list_results[] = {
    {"arrays", "each with name, form, dtype, shape and bytes"},
    {"bytes", "their size in all"},
    {"limit", "the most bytes that one user may keep"},
    {NULL},
};

static const GmResultKey status_results[] = {
    {"ready", "whether the worker for the default device is up"},
    {"version", "the daemon's version"},
    {"pid", "its process id"},
    {"device", "where a job runs unless it asks otherwise"},
    {"fallback", "why that is the CPU, if a GPU was looked for"},
    {"queued", "jobs waiting"},
    {"running", "jobs in workers"},
    {"workers", "each with pid, device, state, restarts, running; perhaps problem, and the pid of a spare"},
    {NULL},
};

static const GmResultKey devices_results[] = {
    {"devices", "each with device and state, and its name and sizes or its problem"},
    {NULL},
};

static const GmResultKey jobs_results[] = {
    {"jobs", "each with job, method, state, device and seconds, and done and total if known"},
    {NULL},
};

static const GmResultKey cancel_results[] = {{"cancelled", "false if there is no such job, or it has ended"},
                                             {NULL}};

static const GmResultKey methods_results[] = {
    {"methods", "each with name, help, example, parameters and results"},
    {NULL},
};

static const GmResultKey metrics_results[] = {{"text", "the metrics, in Prometheus's text format"}, {NULL}};

const GmMethod gm_service_methods[] = {
    {"put", NULL, "Keep an array in the daemon, for later jobs to name", "gpumat put big heights.npy",
     put_params, kept_results},
    {"get", NULL, "Fetch a kept array", "gpumat get big -o heights.npy", get_params, get_results},
    {"drop", NULL, "Forget a kept array", "gpumat drop big", name_params, kept_results},
    {"list", NULL, "List your kept arrays", "gpumat list", no_params, list_results},
    {"register", NULL, "Share the memfd sent with this request, for later inputs and results to lie in",
     "[0, 1, \"register\", [{\"fds\": 1}]]", no_params, buffer_results, .wire_only = true},
    {"unregister", NULL, "Give up a registered buffer", "[0, 2, \"unregister\", [{\"buffer\": 1}]]",
     unregister_params, buffer_results, .wire_only = true},
    {"status", NULL, "Show the state of the daemon and its workers", "gpumat status", no_params,
     status_results},
    {"devices", NULL, "Describe the devices that can run jobs", "gpumat devices", no_params, devices_results},
    {"jobs", NULL, "List your waiting and running jobs", "gpumat jobs", no_params, jobs_results},
    {"cancel", NULL, "Stop one of your jobs", "gpumat cancel 17", cancel_params, cancel_results},
    {"metrics", NULL, "Count jobs, their times and memory, for Prometheus", "gpumat metrics", no_params,
     metrics_results},
    {"methods", NULL, "Describe every method", "gpumat methods --json", no_params, methods_results},
    {NULL},
};
