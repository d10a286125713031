// Makes the C interface's table from a C++ context class, whose members throw.
#pragma once

#include <cstdio>
#include <stdexcept>
#include <string>

#include "chip/stuntrig_driver.h"

namespace stuntrig::chip {

struct DriverError : std::runtime_error {
  DriverError(stuntrig_status code, const std::string& text)
      : std::runtime_error(text), status(code) {}
  stuntrig_status status;
};

// No exception may cross into C.
template <typename Work>
stuntrig_status guarded(stuntrig_error* error, Work work) noexcept {
  try {
    work();
    return STUNTRIG_OK;
  } catch (const std::exception& thrown) {
    std::snprintf(error->text, sizeof error->text, "%s", thrown.what());
    const auto* known = dynamic_cast<const DriverError*>(&thrown);
    return known ? known->status : STUNTRIG_FAILED;
  }
}

template <typename Context>
constexpr stuntrig_driver tableOf(const char* name, const char* target) {
  using Error = stuntrig_error*;
  struct Cast {
    static Context& of(void* context) { return *static_cast<Context*>(context); }
  };
  return {
      name,
      target,
      [](int32_t* count, Error e) { return guarded(e, [&] { *count = Context::countDevices(); }); },
      [](int32_t device, int32_t measure, stuntrig_device* info, Error e) {
        return guarded(e, [&] { Context::describe(device, measure != 0, *info); });
      },
      [](int32_t device, void** context, Error e) {
        return guarded(e, [&] { *context = new Context(device); });
      },
      [](void* context) { delete &Cast::of(context); },
      [](void* context, uint64_t bytes, void** buffer, Error e) {
        return guarded(e, [&] { *buffer = Cast::of(context).allocate(bytes); });
      },
      [](void* context, void* buffer) { Cast::of(context).release(buffer); },
      [](void* context, void* buffer, uint64_t offset, const void* data, uint64_t bytes, Error e) {
        return guarded(e, [&] { Cast::of(context).write(buffer, offset, data, bytes); });
      },
      [](void* context, void* buffer, uint64_t offset, void* data, uint64_t bytes, Error e) {
        return guarded(e, [&] { Cast::of(context).read(buffer, offset, data, bytes); });
      },
      [](void* context, const stuntrig_kernel* source, void** kernel, Error e) {
        return guarded(e, [&] { *kernel = Cast::of(context).load(*source); });
      },
      [](void* context, void* kernel) { Cast::of(context).unload(kernel); },
      [](void* context, void* kernel, const stuntrig_launch* args, Error e) {
        return guarded(e, [&] { Cast::of(context).launch(kernel, *args); });
      },
      [](void* context, Error e) {
        bool running = false;
        const stuntrig_status status = guarded(e, [&] { running = Cast::of(context).isRunning(); });
        return running ? STUNTRIG_RUNNING : status;
      },
  };
}

}  // namespace stuntrig::chip
