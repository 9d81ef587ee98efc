// Memory for a user's own kernel, with nothing mapped for a long way on either side. A stray index is then an
// illegal address, where it could have met another array, or the window on shared memory. Only the driver's
// own interface can place memory so; the runtime has opened that library already.
#include "gpu/cuda/cuda.h"

#include <cuda.h>
#include <dlfcn.h>
#include <string.h>

static const size_t BEFORE = (size_t)32 << 30, AFTER = (size_t)256 << 30, ALIGNMENT = 256;

typedef struct {
  __typeof__(cuMemGetAllocationGranularity) *granularity;
  __typeof__(cuMemAddressReserve) *reserve;
  __typeof__(cuMemCreate) *create;
  __typeof__(cuMemMap) *map;
  __typeof__(cuMemSetAccess) *allow;
} Driver;

static bool find(void *library, const char *name, void *slot) {
  void *function = library ? dlsym(library, name) : NULL;
  memcpy(slot, &function, sizeof function);
  return function != NULL;
}

static bool open_driver(Driver *driver) {
  void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return find(library, "cuMemGetAllocationGranularity", &driver->granularity) &&
         find(library, "cuMemAddressReserve", &driver->reserve) &&
         find(library, "cuMemCreate", &driver->create) && find(library, "cuMemMap", &driver->map) &&
         find(library, "cuMemSetAccess", &driver->allow);
}

static size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

// The array lies at the end of its pages, so that running off it faults soon.
void *cuda_alloc_fenced(Device *device, size_t bytes) {
  Driver driver;
  CUmemLocation here = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device->ordinal};
  CUmemAllocationProp kind = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = here};
  size_t page = 0;
  if (bytes == 0 || !open_driver(&driver) ||
      driver.granularity(&page, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM) != CUDA_SUCCESS)
    return NULL;
  size_t mapped = round_up(bytes, page);
  CUdeviceptr range;
  CUmemGenericAllocationHandle pages;
  if (driver.reserve(&range, BEFORE + mapped + AFTER, 0, 0, 0) != CUDA_SUCCESS ||
      driver.create(&pages, mapped, &kind, 0) != CUDA_SUCCESS ||
      driver.map(range + BEFORE, mapped, 0, pages, 0) != CUDA_SUCCESS ||
      driver.allow(range + BEFORE, mapped, &(CUmemAccessDesc){here, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}, 1) !=
          CUDA_SUCCESS)
    return NULL;
  return (void *)(uintptr_t)(range + BEFORE + mapped -
                             round_up(bytes, ALIGNMENT)); // NOLINT(performance-no-int-to-ptr)
}
