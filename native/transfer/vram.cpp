#include "transfer/vram.h"

#include <stdexcept>
#include <string>

namespace stuntrig::transfer {
namespace {

// Every driver has cuCtxGetCurrent. A stand-in library that lacks it has no context to give back.
cuda::Context currentContext(const cuda::Api& api) {
  cuda::Context context = nullptr;
  try {
    cuda::Result (*const getCurrent)(cuda::Context*) = api.library.symbol("cuCtxGetCurrent");
    getCurrent(&context);
  } catch (const std::runtime_error&) {
    return nullptr;
  }
  return context;
}

// Makes a context current while it lives. cuCtxSetCurrent replaces only the top of the thread's
// stack of contexts, so setting the old one again restores the whole stack.
class ContextScope {
 public:
  ContextScope(const cuda::Api& api, cuda::Context context)
      : api_(api), previous_(currentContext(api)), entered(api.cuCtxSetCurrent(context)) {}
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() { api_.cuCtxSetCurrent(previous_); }

 private:
  const cuda::Api& api_;
  const cuda::Context previous_;

 public:
  const cuda::Result entered;
};

}  // namespace

void Vram::check(const char* call, cuda::Result result) const {
  if (result == cuda::kSuccess) return;
  const char* name = nullptr;
  cuda_->cuGetErrorName(result, &name);
  throw std::runtime_error(std::string(call) +
                           " failed: " + (name ? name : std::to_string(result)));
}

cuda::Context Vram::contextOf(int device) {
  if (!cuda_) cuda_ = std::make_unique<const cuda::Api>();
  if (contexts_.count(device) == 0) {
    Context context{};
    check("cuInit", cuda_->cuInit(0));
    check("cuDeviceGet", cuda_->cuDeviceGet(&context.device, device));
    check("cuDevicePrimaryCtxRetain",
          cuda_->cuDevicePrimaryCtxRetain(&context.raw, context.device));
    contexts_.emplace(device, context);
  }
  return contexts_.at(device).raw;
}

cuda::Context Vram::contextOf(const Range& range) {
  const std::optional<int> device = deviceOf(range);
  if (!device) throw std::out_of_range("the range is not within one allocation of VRAM");
  return contextOf(*device);
}

Range Vram::allocate(int device, std::size_t size) {
  const cuda::Context context = contextOf(device);
  const ContextScope scope(*cuda_, context);
  check("cuCtxSetCurrent", scope.entered);
  cuda::Address address = 0;
  check("cuMemAlloc", cuda_->cuMemAlloc_v2(&address, size));
  allocations_.push_back({{address, size}, device});
  check("cuMemsetD8", cuda_->cuMemsetD8_v2(address, 0, size));
  check("cuCtxSynchronize", cuda_->cuCtxSynchronize());
  return allocations_.back().range;
}

void Vram::read(const Range& range, void* to) {
  const cuda::Context context = contextOf(range);
  const ContextScope scope(*cuda_, context);
  check("cuCtxSetCurrent", scope.entered);
  check("cuMemcpyDtoH", cuda_->cuMemcpyDtoH_v2(to, range.addr, range.len));
}

void Vram::write(const Range& range, const void* from) {
  const cuda::Context context = contextOf(range);
  const ContextScope scope(*cuda_, context);
  check("cuCtxSetCurrent", scope.entered);
  check("cuMemcpyHtoD", cuda_->cuMemcpyHtoD_v2(range.addr, from, range.len));
  // A copy from pageable memory may return before the device has it, and UCX reads on other
  // streams.
  check("cuCtxSynchronize", cuda_->cuCtxSynchronize());
}

void Vram::freeAll() noexcept {
  for (const auto& [range, device] : allocations_) {
    const ContextScope scope(*cuda_, contexts_.at(device).raw);
    cuda_->cuMemFree_v2(range.addr);
  }
  for (const auto& [index, context] : contexts_)
    cuda_->cuDevicePrimaryCtxRelease_v2(context.device);
  allocations_.clear();
  contexts_.clear();
}

std::optional<int> Vram::deviceOf(const Range& range) const {
  for (const Allocation& allocation : allocations_) {
    if (allocation.range.covers(range)) return allocation.device;
  }
  return std::nullopt;
}

}  // namespace stuntrig::transfer
