// The CUDA driver. Each session has a context of its own, never the device's primary one, so that
// destroying it disturbs nobody else in the process.
#include <algorithm>
#include <climits>
#include <cstdint>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "chip/drivers/cuda_api.h"
#include "chip/drivers/table.h"

namespace stuntrig::cuda {
namespace {

using chip::DriverError;

constexpr int kWidestBlock = 256;

const Api& cu() {
  static const Api api;
  return api;
}

std::string nameOf(Result result) {
  const char* name = nullptr;
  return cu().cuGetErrorName(result, &name) == kSuccess ? name : std::to_string(result);
}

// A context, a stream and a module take memory too, so any call can find the card full.
void check(Result result, const char* what) {
  if (result == kSuccess) return;
  throw DriverError(result == kOutOfMemory ? STUNTRIG_OUT_OF_MEMORY : STUNTRIG_FAILED,
                    what + (" gave " + nameOf(result)));
}

Device deviceAt(std::int32_t index) {
  Device device = 0;
  check(cu().cuDeviceGet(&device, index), "cuDeviceGet");
  return device;
}

Address addressOf(void* buffer) { return reinterpret_cast<Address>(buffer); }

struct Kernel {
  std::unique_ptr<CUmod_st, Result (*)(Module)> module{nullptr, cu().cuModuleUnload};
  Function function = nullptr;
  int widestBlock = 0;
};

class Session {
 public:
  static std::int32_t countDevices() {
    const Result result = cu().cuInit(0);
    if (result == kNoDevice) return 0;
    check(result, "cuInit");
    int count = 0;
    check(cu().cuDeviceGetCount(&count), "cuDeviceGetCount");
    return count;
  }

  // Measuring takes a context, so the figure is what is free beside one.
  static void describe(std::int32_t index, bool measure, stuntrig_device& info) {
    const Device device = deviceAt(index);
    Size total = 0, free = 0;
    check(cu().cuDeviceGetName(info.name, sizeof info.name, device), "cuDeviceGetName");
    check(cu().cuDeviceTotalMem_v2(&total, device), "cuDeviceTotalMem");
    info.total_bytes = total;
    if (!measure) return;
    // A new context becomes its thread's current one, and the caller's may be a user's.
    std::thread([&] {
      Context context = nullptr;
      if (cu().cuCtxCreate_v2(&context, 0, device) != kSuccess) return;
      if (cu().cuMemGetInfo_v2(&free, &total) == kSuccess) info.free_bytes = free;
      cu().cuCtxDestroy_v2(context);
    }).join();
  }

  // Destroying the context destroys the stream.
  explicit Session(std::int32_t index) {
    Context context = nullptr;
    check(cu().cuCtxCreate_v2(&context, 0, deviceAt(index)), "cuCtxCreate");
    context_.reset(context);
    check(cu().cuStreamCreate(&runs_, kStreamNonBlocking), "cuStreamCreate");
  }

  void* allocate(std::uint64_t bytes) {
    enter();
    Address address = 0;
    check(cu().cuMemAlloc_v2(&address, bytes), "cuMemAlloc");
    try {
      finish(cu().cuMemsetD8_v2(address, 0, bytes), "cuMemsetD8");
    } catch (...) {
      cu().cuMemFree_v2(address);
      throw;
    }
    return reinterpret_cast<void*>(address);
  }

  // In a context that a kernel has faulted this fails, and the memory goes with the context.
  void release(void* buffer) {
    if (cu().cuCtxSetCurrent(context_.get()) == kSuccess) cu().cuMemFree_v2(addressOf(buffer));
  }

  void write(void* buffer, std::uint64_t offset, const void* data, std::uint64_t bytes) {
    enter();
    finish(cu().cuMemcpyHtoD_v2(addressOf(buffer) + offset, data, bytes), "cuMemcpyHtoD");
  }

  void read(void* buffer, std::uint64_t offset, void* data, std::uint64_t bytes) {
    enter();
    check(cu().cuMemcpyDtoH_v2(data, addressOf(buffer) + offset, bytes), "cuMemcpyDtoH");
  }

  void* load(const stuntrig_kernel& source) {
    enter();
    char log[1024] = "";
    JitOption options[] = {kJitErrorLog, kJitErrorLogBytes};
    void* values[] = {log, reinterpret_cast<void*>(sizeof log - 1)};
    Module module = nullptr;
    const Result result = cu().cuModuleLoadDataEx(&module, source.code, 2, options, values);
    if (result == kOutOfMemory) check(result, "cuModuleLoadDataEx");
    if (result != kSuccess) {
      // A context that has faulted rejects even good code.
      check(cu().cuStreamQuery(runs_), "the context");
      throw DriverError(STUNTRIG_BAD_CODE, "code.ptx gave " + nameOf(result) + ": " + log);
    }
    auto kernel = std::make_unique<Kernel>();
    kernel->module.reset(module);
    if (cu().cuModuleGetFunction(&kernel->function, module, source.name) != kSuccess) {
      throw DriverError(STUNTRIG_BAD_CODE, std::string("code.ptx has no entry ") + source.name);
    }
    check(cu().cuFuncGetAttribute(&kernel->widestBlock, kMaxThreadsPerBlock, kernel->function),
          "cuFuncGetAttribute");
    return kernel.release();
  }

  void unload(void* kernel) {
    cu().cuCtxSetCurrent(context_.get());
    delete static_cast<Kernel*>(kernel);
  }

  void launch(void* loaded, const stuntrig_launch& args) {
    enter();
    const Kernel& kernel = *static_cast<Kernel*>(loaded);
    // Blocks that divide the items exactly spare the kernel a bounds check.
    auto width = static_cast<unsigned>(std::clamp(kernel.widestBlock, 1, kWidestBlock));
    while (args.items % width != 0) --width;
    const std::uint64_t blocks = args.items / width;
    if (blocks > INT_MAX) throw std::runtime_error("the items need more than 2^31 - 1 blocks");

    // Every parameter has 8 bytes. Passed as one block with its size, too few cannot be overrun.
    std::vector<Address> parameters;
    for (unsigned at = 0; at < args.buffer_count; ++at) {
      parameters.push_back(addressOf(args.buffers[at]));
    }
    parameters.insert(parameters.end(), args.scalars, args.scalars + args.scalar_count);
    Size bytes = parameters.size() * sizeof(Address);
    void* extra[] = {reinterpret_cast<void*>(kParamBuffer), parameters.data(),
                     reinterpret_cast<void*>(kParamBufferSize), &bytes,
                     reinterpret_cast<void*>(kParamEnd)};
    check(cu().cuLaunchKernel(kernel.function, static_cast<unsigned>(blocks), 1, 1, width, 1, 1, 0,
                              runs_, nullptr, bytes > 0 ? extra : nullptr),
          "cuLaunchKernel");
  }

  bool isRunning() {
    enter();
    const Result result = cu().cuStreamQuery(runs_);
    if (result != kNotReady) check(result, "the kernel");
    return result == kNotReady;
  }

 private:
  void enter() { check(cu().cuCtxSetCurrent(context_.get()), "cuCtxSetCurrent"); }

  // A fill or a small copy returns before it is done, and `runs_` does not wait for its stream.
  static void finish(Result result, const char* what) {
    check(result, what);
    check(cu().cuStreamSynchronize(nullptr), what);
  }

  std::unique_ptr<CUctx_st, Result (*)(Context)> context_{nullptr, cu().cuCtxDestroy_v2};
  Stream runs_ = nullptr;
};

}  // namespace
}  // namespace stuntrig::cuda

const stuntrig_driver* stuntrig_driver_v1() {
  static const auto driver = stuntrig::chip::tableOf<stuntrig::cuda::Session>("cuda", "ptx");
  return &driver;
}

void stuntrig_identify_v1(std::int32_t index, stuntrig_card* card) {
  const auto& cu = stuntrig::cuda::cu();
  stuntrig::cuda::Device device = 0;
  if (cu.cuDeviceGet(&device, index) != stuntrig::cuda::kSuccess) return;
  if (cu.cuDeviceGetUuid_v2)
    cu.cuDeviceGetUuid_v2(reinterpret_cast<CUuuid_st*>(card->uuid), device);
  if (cu.cuDeviceGetPCIBusId) {
    cu.cuDeviceGetPCIBusId(card->pci_address, sizeof card->pci_address, device);
  }
}
