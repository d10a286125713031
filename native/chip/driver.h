// A driver library and its contexts, with ownership and exceptions in place of the C interface.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "chip/stuntrig_driver.h"

namespace stuntrig::chip {

// A buffer or a kernel. It must not outlive its context.
using Owned = std::unique_ptr<void, std::function<void(void*)>>;

// The library is never unmapped, so this is cheap to copy and safe on any thread.
class Driver {
 public:
  explicit Driver(const std::string& path);

  const stuntrig_driver& table() const { return *table_; }
  std::int32_t deviceCount() const { return deviceCount_; }
  stuntrig_device describe(std::int64_t device, bool measure) const;
  stuntrig_card identify(std::int64_t device) const;
  // Throws `badDevice` unless the driver has it.
  std::int32_t checked(std::int64_t device) const;

 private:
  const stuntrig_driver* table_;
  void (*identify_)(std::int32_t, stuntrig_card*) = nullptr;
  std::int32_t deviceCount_ = 0;
};

// Every member throws a `Refusal` with the driver's own words.
class Context {
 public:
  Context(const Driver& driver, std::int64_t device);

  Owned allocate(std::uint64_t bytes);
  void write(void* buffer, std::uint64_t offset, const std::string& data);
  std::string read(void* buffer, std::uint64_t offset, std::uint64_t bytes);
  Owned load(const stuntrig_kernel& source);
  void launch(void* kernel, const stuntrig_launch& args);
  bool isRunning();

 private:
  Owned own(void* object, void (*release)(void*, void*));

  const stuntrig_driver& table_;
  std::unique_ptr<void, void (*)(void*)> context_;
};

}  // namespace stuntrig::chip
