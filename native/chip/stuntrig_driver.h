/*
 * The interface between stuntrig's chip workers and a device. A driver is a shared library that
 * exports `stuntrig_driver_v1`; STUNTRIG_DRIVER is its path. docs/backends/chip-drivers.md is the
 * manual, and drivers/host.c a model to copy.
 *
 * The caller has checked every device number, handle and range. It uses a context from one thread
 * at a time, though not always the same one, and different contexts at once. A context has at most
 * one run under way; until `query` has seen that end, the only other calls on the context are
 * `allocate`, `release` of a buffer that the run does not use, and `close`.
 */
#ifndef STUNTRIG_DRIVER_H
#define STUNTRIG_DRIVER_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  STUNTRIG_OK = 0,
  STUNTRIG_RUNNING = 1,       /* from `query` */
  STUNTRIG_OUT_OF_MEMORY = 2, /* the card is full, which is no fault of it */
  STUNTRIG_BAD_CODE = 3,      /* from `load` */
  STUNTRIG_FAILED = 4
} stuntrig_status;

/* Says why a call did not succeed. It arrives empty. */
typedef struct {
  char text[2048];
} stuntrig_error;

#define STUNTRIG_UNMEASURED UINT64_MAX

typedef struct {
  char name[256];
  uint64_t total_bytes;
  /* It arrives as STUNTRIG_UNMEASURED. Leave it so unless the device itself reports the figure. */
  uint64_t free_bytes;
} stuntrig_device;

/* A kernel's parameters are its buffers, then its scalars, each a signed 64-bit integer. */
typedef struct {
  const char* name;
  /* The callable's code for this driver's target. A NUL follows it, which the size leaves out. */
  const char* code;
  uint64_t code_bytes;
  uint32_t buffer_count;
  uint32_t scalar_count;
} stuntrig_kernel;

/* Its arrays last only for the call. The counts are those that the kernel was loaded with. */
typedef struct {
  void* const* buffers;
  const int64_t* scalars;
  uint32_t buffer_count;
  uint32_t scalar_count;
  uint64_t items; /* at least 1 */
} stuntrig_launch;

/* Every member is required. Contexts, buffers and kernels are the driver's own, and never NULL. */
typedef struct {
  /* For reports. */
  const char* name;
  /* The key in a callable's `code` that this driver loads. */
  const char* target;

  /* Called before all else, perhaps many times. Devices are numbered from 0. */
  stuntrig_status (*count_devices)(int32_t* count, stuntrig_error* error);
  /* `measure` is 0 when `free_bytes` is not wanted, and then the device should be left alone. */
  stuntrig_status (*describe)(int32_t device, int32_t measure, stuntrig_device* info,
                              stuntrig_error* error);

  /* A context shares nothing with any other, as far as the runtime allows. */
  stuntrig_status (*open)(int32_t device, void** context, stuntrig_error* error);
  /* Its buffers and kernels have been released. It must never reset the device. */
  void (*close)(void* context);

  /* The memory is zeroed. The size is at least 1. */
  stuntrig_status (*allocate)(void* context, uint64_t bytes, void** buffer, stuntrig_error* error);
  void (*release)(void* context, void* buffer);
  /* Both return when the copy is complete. The size is at least 1. */
  stuntrig_status (*write)(void* context, void* buffer, uint64_t offset, const void* data,
                           uint64_t bytes, stuntrig_error* error);
  stuntrig_status (*read)(void* context, void* buffer, uint64_t offset, void* data, uint64_t bytes,
                          stuntrig_error* error);

  stuntrig_status (*load)(void* context, const stuntrig_kernel* source, void** kernel,
                          stuntrig_error* error);
  void (*unload)(void* context, void* kernel);
  /* Starts exactly `items` work items. If it fails, the run has failed and is not queried. */
  stuntrig_status (*launch)(void* context, void* kernel, const stuntrig_launch* args,
                            stuntrig_error* error);
  /* Does not wait: STUNTRIG_RUNNING, or how the last launch ended. */
  stuntrig_status (*query)(void* context, stuntrig_error* error);
} stuntrig_driver;

__attribute__((visibility("default"))) const stuntrig_driver* stuntrig_driver_v1(void);

/* What names a card in every process, however each numbers it. It arrives zeroed. */
typedef struct {
  uint8_t uuid[16];
  char pci_address[32]; /* as 0000:3b:00.0 */
} stuntrig_card;

/* Optional. It fills in what is known. Without it, a card's lock goes by its number alone. */
__attribute__((visibility("default"))) void stuntrig_identify_v1(int32_t device,
                                                                 stuntrig_card* card);

#ifdef __cplusplus
}
#endif

#endif
