// The OpenCL driver. Its devices are the GPUs and accelerators of every platform or, on a machine
// that has none, whatever else there is, such as PoCL's CPU.
#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "chip/drivers/opencl_api.h"
#include "chip/drivers/table.h"

namespace stuntrig::opencl {
namespace {

using chip::DriverError;

constexpr Size kKeptPrograms = 64;

template <typename Pointer>
using Held = std::unique_ptr<std::remove_pointer_t<Pointer>, Int (*)(Pointer)>;

const Api& cl() {
  static const Api api;
  return api;
}

void check(Int code, const char* what, stuntrig_status status = STUNTRIG_FAILED) {
  if (code == kSuccess) return;
  throw DriverError(status, std::string(what) + " gave OpenCL error " + std::to_string(code));
}

void checkAllocation(Int code, const char* what) {
  const bool exhausted = code == kAllocationFailure || code == kOutOfResources ||
                         code == kOutOfHostMemory || code == kInvalidBufferSize;
  check(code, what, exhausted ? STUNTRIG_OUT_OF_MEMORY : STUNTRIG_FAILED);
}

// For the calls that give a count, and then the items. They report "none" as an error.
template <typename Item, typename Function, typename... Args>
std::vector<Item> listOf(Function list, Args... args) {
  Uint count = 0;
  if (list(args..., 0, nullptr, &count) != kSuccess || count == 0) return {};
  std::vector<Item> items(count);
  check(list(args..., count, items.data(), nullptr), "listing devices");
  return items;
}

template <typename Function, typename... Args>
std::string textOf(Function get, Args... args) {
  Size size = 0;
  if (get(args..., 0, nullptr, &size) != kSuccess) return "";
  std::string text(size, '\0');
  return get(args..., size, text.data(), nullptr) == kSuccess ? text.c_str() : "";
}

std::vector<Device> findDevices() {
  std::vector<Device> found;
  for (const Bits type : {kDeviceTypeGpu | kDeviceTypeAccelerator, kDeviceTypeAll}) {
    for (const Platform platform : listOf<Platform>(cl().clGetPlatformIDs)) {
      for (const Device device : listOf<Device>(cl().clGetDeviceIDs, platform, type)) {
        found.push_back(device);
      }
    }
    if (!found.empty()) break;
  }
  return found;
}

const std::vector<Device>& devices() {
  static const std::vector<Device> all = findDevices();
  return all;
}

template <typename Value>
bool ask(Device device, Uint name, Value& value) {
  return cl().clGetDeviceInfo(device, name, sizeof value, &value, nullptr) == kSuccess;
}

void identify(Device device, stuntrig_card& card) {
  ask(device, kDeviceUuid, card.uuid);
  PciBusInfo pci{};
  if (!ask(device, kDevicePciBusInfo, pci)) {
    TopologyAmd amd{};
    if (!ask(device, kDeviceTopologyAmd, amd)) return;
    pci = {0, amd.bus, amd.device, amd.function};
  }
  std::snprintf(card.pci_address, sizeof card.pci_address, "%04x:%02x:%02x.%x", pci.domain,
                pci.bus & 0xff, pci.device & 0xff, pci.function & 0xf);
}

class Session {
 public:
  static std::int32_t countDevices() { return static_cast<std::int32_t>(devices().size()); }

  // OpenCL has no figure for free memory.
  static void describe(std::int32_t index, bool, stuntrig_device& info) {
    const Device device = devices().at(static_cast<Size>(index));
    const std::string name = textOf(cl().clGetDeviceInfo, device, kDeviceName);
    std::snprintf(info.name, sizeof info.name, "%s", name.c_str());
    check(cl().clGetDeviceInfo(device, kDeviceGlobalMemSize, sizeof info.total_bytes,
                               &info.total_bytes, nullptr),
          "clGetDeviceInfo");
  }

  explicit Session(std::int32_t index) : device_(devices().at(static_cast<Size>(index))) {
    Int code = kSuccess;
    context_.reset(cl().clCreateContext(nullptr, 1, &device_, nullptr, nullptr, &code));
    checkAllocation(code, "clCreateContext");
    queue_.reset(cl().clCreateCommandQueue(context_.get(), device_, 0, &code));
    checkAllocation(code, "clCreateCommandQueue");
    fills_.reset(cl().clCreateCommandQueue(context_.get(), device_, 0, &code));
    checkAllocation(code, "clCreateCommandQueue");
  }

  // Allocation is lazy, so it is the fill that finds out whether there is room.
  void* allocate(std::uint64_t bytes) {
    Int code = kSuccess;
    Held<Memory> memory(cl().clCreateBuffer(context_.get(), kMemReadWrite, bytes, nullptr, &code),
                        cl().clReleaseMemObject);
    checkAllocation(code, "clCreateBuffer");
    const char zero = 0;
    Event event = nullptr;
    checkAllocation(cl().clEnqueueFillBuffer(fills_.get(), memory.get(), &zero, 1, 0, bytes, 0,
                                             nullptr, &event),
                    "clEnqueueFillBuffer");
    const Held<Event> filled(event, cl().clReleaseEvent);
    if (cl().clWaitForEvents(1, &event) != kSuccess) checkAllocation(statusOf(event), "the fill");
    return memory.release();
  }

  void release(void* buffer) { cl().clReleaseMemObject(static_cast<Memory>(buffer)); }

  void write(void* buffer, std::uint64_t offset, const void* data, std::uint64_t bytes) {
    check(cl().clEnqueueWriteBuffer(queue_.get(), static_cast<Memory>(buffer), kTrue, offset, bytes,
                                    data, 0, nullptr, nullptr),
          "clEnqueueWriteBuffer");
  }

  void read(void* buffer, std::uint64_t offset, void* data, std::uint64_t bytes) {
    check(cl().clEnqueueReadBuffer(queue_.get(), static_cast<Memory>(buffer), kTrue, offset, bytes,
                                   data, 0, nullptr, nullptr),
          "clEnqueueReadBuffer");
  }

  void* load(const stuntrig_kernel& source) {
    Int code = kSuccess;
    Held<Kernel> kernel(cl().clCreateKernel(programOf(source.code), source.name, &code),
                        cl().clReleaseKernel);
    if (code != kSuccess) {
      throw DriverError(STUNTRIG_BAD_CODE, std::string("code.opencl has no kernel ") + source.name);
    }
    checkParameters(kernel.get(), source);
    return kernel.release();
  }

  void unload(void* kernel) { cl().clReleaseKernel(static_cast<Kernel>(kernel)); }

  void launch(void* loaded, const stuntrig_launch& args) {
    const auto kernel = static_cast<Kernel>(loaded);
    for (Uint at = 0; at < args.buffer_count; ++at) {
      check(cl().clSetKernelArg(kernel, at, sizeof(Memory), &args.buffers[at]), "a buffer");
    }
    for (Uint at = 0; at < args.scalar_count; ++at) {
      check(cl().clSetKernelArg(kernel, args.buffer_count + at, sizeof(std::int64_t),
                                &args.scalars[at]),
            "a scalar, which must be a long,");
    }
    const Size items = args.items;
    Event event = nullptr;
    check(cl().clEnqueueNDRangeKernel(queue_.get(), kernel, 1, nullptr, &items, nullptr, 0, nullptr,
                                      &event),
          "clEnqueueNDRangeKernel");
    run_.reset(event);
    check(cl().clFlush(queue_.get()), "clFlush");
  }

  bool isRunning() {
    const Int status = statusOf(run_.get());
    if (status > kComplete) return true;
    // The event would keep the run's buffers alive.
    run_.reset();
    check(status, "the kernel");
    return false;
  }

 private:
  // Several kernels often share a source, and a build is slow. A kernel keeps its own program
  // alive.
  Program programOf(const char* text) {
    if (const auto built = programs_.find(text); built != programs_.end()) {
      return built->second.get();
    }
    Int code = kSuccess;
    Held<Program> program(cl().clCreateProgramWithSource(context_.get(), 1, &text, nullptr, &code),
                          cl().clReleaseProgram);
    check(code, "clCreateProgramWithSource", STUNTRIG_BAD_CODE);
    if (cl().clBuildProgram(program.get(), 1, &device_, "-cl-kernel-arg-info", nullptr, nullptr)) {
      const std::string log =
          textOf(cl().clGetProgramBuildInfo, program.get(), device_, kProgramBuildLog);
      throw DriverError(STUNTRIG_BAD_CODE, "code.opencl does not compile: " + log);
    }
    if (programs_.size() == kKeptPrograms) programs_.clear();
    return programs_.emplace(text, std::move(program)).first->second.get();
  }

  static Int statusOf(Event event) {
    Int status = kComplete;
    check(cl().clGetEventInfo(event, kEventExecutionStatus, sizeof status, &status, nullptr),
          "clGetEventInfo");
    return status;
  }

  // OpenCL checks only an argument's size: it would take a scalar for a buffer's address, or for
  // the bits of a double.
  void checkParameters(Kernel kernel, const stuntrig_kernel& source) {
    const std::string rule = std::string(source.name) + " in code.opencl must take " +
                             std::to_string(source.buffer_count) + " buffers, then " +
                             std::to_string(source.scalar_count) + " scalars";
    Uint count = 0;
    check(cl().clGetKernelInfo(kernel, kKernelNumArgs, sizeof count, &count, nullptr),
          "clGetKernelInfo");
    if (count != source.buffer_count + source.scalar_count) {
      throw DriverError(STUNTRIG_BAD_CODE, rule);
    }
    for (Uint at = 0; at < count; ++at) {
      Uint space = 0;
      check(cl().clGetKernelArgInfo(kernel, at, kKernelArgAddressQualifier, sizeof space, &space,
                                    nullptr),
            "clGetKernelArgInfo");
      const std::string type = textOf(cl().clGetKernelArgInfo, kernel, at, kKernelArgTypeName);
      const bool isBuffer = at < source.buffer_count;
      // An image is global too, and is no pointer.
      const bool fits =
          isBuffer ? (space == kKernelArgAddressGlobal || space == kKernelArgAddressConstant) &&
                         type.find('*') != std::string::npos
                   : space == kKernelArgAddressPrivate && isLong(type, source.code);
      if (fits) continue;
      throw DriverError(STUNTRIG_BAD_CODE,
                        rule + ", and parameter " + std::to_string(at + 1) + " (" + type +
                            (isBuffer ? ") is no global or constant pointer" : ") is no long"));
    }
  }

  // OpenCL gives a typedef's own name, so the compiler is asked what that stands for.
  bool isLong(const std::string& type, const char* code) {
    if (type == "long" || type == "ulong") return true;
    const std::string question = std::string(code) + "\ntypedef char stuntrig_is_long[sizeof(" +
                                 type + ") == 8 && (" + type + ")1 / 2 == 0 ? 1 : -1];\n";
    try {
      programOf(question.c_str());
      return true;
    } catch (const DriverError&) {
      return false;
    }
  }

  Device device_;
  Held<Context> context_{nullptr, cl().clReleaseContext};
  Held<Queue> queue_{nullptr, cl().clReleaseCommandQueue};
  // A queue of its own, so that an allocation does not wait for a run.
  Held<Queue> fills_{nullptr, cl().clReleaseCommandQueue};
  std::map<std::string, Held<Program>> programs_;
  Held<Event> run_{nullptr, cl().clReleaseEvent};
};

}  // namespace
}  // namespace stuntrig::opencl

const stuntrig_driver* stuntrig_driver_v1() {
  static const auto driver = stuntrig::chip::tableOf<stuntrig::opencl::Session>("opencl", "opencl");
  return &driver;
}

void stuntrig_identify_v1(std::int32_t index, stuntrig_card* card) {
  using namespace stuntrig::opencl;
  identify(devices()[static_cast<Size>(index)], *card);
}
