#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "chip/drivers/cuda_api.h"
#include "transfer/memory.h"

namespace stuntrig::transfer {

// One rig's device memory. CUDA gives host and device memory one address space, so an address says
// which it is. The library is loaded by the first allocation, and each failure throws.
//
// Each call leaves the thread's current context as it was. UCX needs none to be current: it finds a
// device's primary context by itself, and this class keeps that one alive.
class Vram {
 public:
  Vram() = default;
  Vram(const Vram&) = delete;
  Vram& operator=(const Vram&) = delete;
  ~Vram() { freeAll(); }

  // Zeroed.
  Range allocate(int device, std::size_t size);
  void read(const Range& range, void* to);
  void write(const Range& range, const void* from);
  void freeAll() noexcept;

  // Nothing, unless the range lies within one allocation.
  std::optional<int> deviceOf(const Range& range) const;

 private:
  struct Context {
    cuda::Device device;
    cuda::Context raw;
  };
  struct Allocation {
    Range range;
    int device;
  };

  void check(const char* call, cuda::Result result) const;
  cuda::Context contextOf(int device);
  cuda::Context contextOf(const Range& range);

  std::unique_ptr<const cuda::Api> cuda_;
  std::map<int, Context> contexts_;
  std::vector<Allocation> allocations_;
};

}  // namespace stuntrig::transfer
