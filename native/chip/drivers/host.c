/*
 * The model driver: four devices in host memory. Copy it to start a vendor's own, and build with
 *   cc -shared -fPIC -I path/to/native/chip host.c -o libmydriver.so -ldl
 *
 * A callable's `code.host` is the path of a shared library that exports its kernel as a
 * `host_kernel`, or empty for the built-in `vector_add`.
 */
#include <dlfcn.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stuntrig_driver.h"

#define DEVICE_COUNT 4
#define DEVICE_BYTES ((uint64_t)256 * 1024 * 1024)
#define FAIL(status, ...) (snprintf(error->text, sizeof error->text, __VA_ARGS__), status)

/* It does all the items. Anything but 0 fails the run. */
typedef int (*host_kernel)(void* const* buffers, const int64_t* scalars, uint64_t items);

typedef struct {
  int32_t device;
  int last_result;
} context_t;

typedef struct {
  host_kernel run;
  void* library;
} kernel_t;

/* A buffer is the address of its bytes. This comes just before them. */
typedef struct {
  _Alignas(16) uint64_t bytes;
} header_t;

/* Each process has its own, so a child's memory does not show in its parent. */
static _Atomic uint64_t used_bytes[DEVICE_COUNT];

static int vector_add(void* const* buffers, const int64_t* scalars, uint64_t items) {
  const float *a = buffers[0], *b = buffers[1];
  float* sum = buffers[2];
  (void)scalars;
  for (uint64_t item = 0; item < items; item++) sum[item] = a[item] + b[item];
  return 0;
}

static stuntrig_status count_devices(int32_t* count, stuntrig_error* error) {
  (void)error;
  *count = DEVICE_COUNT;
  return STUNTRIG_OK;
}

static stuntrig_status describe(int32_t device, int32_t measure, stuntrig_device* info,
                                stuntrig_error* error) {
  (void)error;
  snprintf(info->name, sizeof info->name, "host memory %" PRId32, device);
  info->total_bytes = DEVICE_BYTES;
  if (measure) info->free_bytes = DEVICE_BYTES - used_bytes[device];
  return STUNTRIG_OK;
}

static stuntrig_status open_context(int32_t device, void** context, stuntrig_error* error) {
  context_t* opened = calloc(1, sizeof *opened);
  if (!opened) return FAIL(STUNTRIG_FAILED, "the host is out of memory");
  opened->device = device;
  *context = opened;
  return STUNTRIG_OK;
}

static stuntrig_status allocate(void* context, uint64_t bytes, void** buffer,
                                stuntrig_error* error) {
  _Atomic uint64_t* used = &used_bytes[((context_t*)context)->device];
  uint64_t before = *used;
  do {
    if (bytes > DEVICE_BYTES - before) {
      return FAIL(STUNTRIG_OUT_OF_MEMORY, "%" PRIu64 " bytes are free", DEVICE_BYTES - before);
    }
  } while (!atomic_compare_exchange_weak(used, &before, before + bytes));

  header_t* header = calloc(1, sizeof *header + bytes);
  if (!header) {
    *used -= bytes;
    return FAIL(STUNTRIG_OUT_OF_MEMORY, "the host is out of memory");
  }
  header->bytes = bytes;
  *buffer = header + 1;
  return STUNTRIG_OK;
}

static void release(void* context, void* buffer) {
  header_t* header = (header_t*)buffer - 1;
  used_bytes[((context_t*)context)->device] -= header->bytes;
  free(header);
}

static stuntrig_status write_buffer(void* context, void* buffer, uint64_t offset, const void* data,
                                    uint64_t bytes, stuntrig_error* error) {
  (void)context, (void)error;
  memcpy((char*)buffer + offset, data, bytes);
  return STUNTRIG_OK;
}

static stuntrig_status read_buffer(void* context, void* buffer, uint64_t offset, void* data,
                                   uint64_t bytes, stuntrig_error* error) {
  (void)context, (void)error;
  memcpy(data, (char*)buffer + offset, bytes);
  return STUNTRIG_OK;
}

static void unload(void* context, void* kernel) {
  kernel_t* loaded = kernel;
  (void)context;
  if (loaded->library) dlclose(loaded->library);
  free(loaded);
}

static stuntrig_status load(void* context, const stuntrig_kernel* source, void** kernel,
                            stuntrig_error* error) {
  kernel_t* loaded = calloc(1, sizeof *loaded);
  if (!loaded) return FAIL(STUNTRIG_FAILED, "the host is out of memory");
  if (source->code_bytes > 0) {
    loaded->library = dlopen(source->code, RTLD_NOW | RTLD_LOCAL);
    void* symbol = loaded->library ? dlsym(loaded->library, source->name) : NULL;
    memcpy(&loaded->run, &symbol, sizeof symbol);
  } else if (strcmp(source->name, "vector_add") == 0 && source->buffer_count == 3) {
    loaded->run = vector_add;
  }
  if (loaded->run) {
    *kernel = loaded;
    return STUNTRIG_OK;
  }
  const char* reason = source->code_bytes > 0 ? dlerror() : NULL;
  const stuntrig_status status = FAIL(STUNTRIG_BAD_CODE, "%s: %s", source->name,
                                      reason ? reason : "no such kernel is built in");
  unload(context, loaded);
  return status;
}

/* A real device would only queue the kernel here. */
static stuntrig_status launch(void* context, void* kernel, const stuntrig_launch* args,
                              stuntrig_error* error) {
  (void)error;
  ((context_t*)context)->last_result =
      ((kernel_t*)kernel)->run(args->buffers, args->scalars, args->items);
  return STUNTRIG_OK;
}

static stuntrig_status query(void* context, stuntrig_error* error) {
  const int result = ((context_t*)context)->last_result;
  return result == 0 ? STUNTRIG_OK : FAIL(STUNTRIG_FAILED, "the kernel returned %d", result);
}

const stuntrig_driver* stuntrig_driver_v1(void) {
  static const stuntrig_driver driver = {
      .name = "host",
      .target = "host",
      .count_devices = count_devices,
      .describe = describe,
      .open = open_context,
      .close = free,
      .allocate = allocate,
      .release = release,
      .write = write_buffer,
      .read = read_buffer,
      .load = load,
      .unload = unload,
      .launch = launch,
      .query = query,
  };
  return &driver;
}
