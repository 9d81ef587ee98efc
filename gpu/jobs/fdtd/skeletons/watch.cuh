// Each cell of a task in watch.h has one thread.

extern "C" __global__ void __launch_bounds__(WATCH_THREADS) run_watch(const __grid_constant__ Watch watch) {
  bool is_sound = true;
  for (i64 cell = (i64)blockIdx.x * WATCH_THREADS + threadIdx.x; cell < watch.cells;
       cell += (i64)gridDim.x * WATCH_THREADS)
    is_sound &= watch_cell(&watch, cell);
  if (!is_sound && !is_stopped(watch.status) && claim_fault(watch.status))
    watch.status->step = watch.steps_run;
}
