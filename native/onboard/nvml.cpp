#include "onboard/nvml.h"

#include <algorithm>
#include <stdexcept>
#include <vector>

namespace stuntrig {
namespace {

constexpr int kSuccess = 0;
constexpr int kInsufficientSize = 7;
constexpr unsigned long long kNotAvailable = ~0ULL;

// Processes may start between the call that counts them and the call that lists them.
constexpr unsigned kSpareEntries = 16;
constexpr int kListAttempts = 5;

// What the functions with no suffix fill in.
struct ProcessV1 {
  unsigned pid;
  unsigned long long usedBytes;
};

// What those with _v2 and _v3 fill in.
struct ProcessV2 {
  unsigned pid;
  unsigned long long usedBytes;
  unsigned gpuInstance, computeInstance;
};

}  // namespace

template <typename... Args>
int Nvml::call(const std::string& name, Args... args) const {
  int (*function)(Args...) = library_.symbol(name);
  return function(args...);
}

Nvml::Nvml(const std::string& path) : library_(path) {
  // Looked up now, so that the destructor cannot throw.
  library_.symbol("nvmlShutdown");
  check("nvmlInit_v2", call("nvmlInit_v2"));
}

Nvml::~Nvml() { call("nvmlShutdown"); }

unsigned Nvml::count() const {
  unsigned devices = 0;
  check("nvmlDeviceGetCount_v2", call("nvmlDeviceGetCount_v2", &devices));
  return devices;
}

Nvml::Device Nvml::device(unsigned index) const {
  Device handle = nullptr;
  check("nvmlDeviceGetHandleByIndex_v2", call("nvmlDeviceGetHandleByIndex_v2", index, &handle));
  return handle;
}

Nvml::Memory Nvml::memory(Device device) const {
  Memory figures{};
  check("nvmlDeviceGetMemoryInfo", call("nvmlDeviceGetMemoryInfo", device, &figures));
  return figures;
}

Nvml::Holders Nvml::holders(Device device) const {
  Holders found;
  addHolders("nvmlDeviceGetComputeRunningProcesses", device, found);
  for (const char* family :
       {"nvmlDeviceGetGraphicsRunningProcesses", "nvmlDeviceGetMPSComputeRunningProcesses"}) {
    try {
      addHolders(family, device, found);
    } catch (const std::runtime_error&) {
      // Many cards and drivers support neither.
    }
  }
  return found;
}

void Nvml::addHolders(const std::string& family, Device device, Holders& holders) const {
  for (const char* suffix : {"_v3", "_v2"}) {
    if (exports(family + suffix)) return addEntries<ProcessV2>(family + suffix, device, holders);
  }
  addEntries<ProcessV1>(family, device, holders);
}

template <typename Entry>
void Nvml::addEntries(const std::string& name, Device device, Holders& holders) const {
  std::vector<Entry> entries;
  unsigned size = 0;
  int status = kInsufficientSize;
  for (int attempt = 0; status == kInsufficientSize && attempt < kListAttempts; ++attempt) {
    entries.resize(size += kSpareEntries);
    status = call(name, device, &size, entries.data());
  }
  check(name, status);
  entries.resize(std::min<std::size_t>(size, entries.size()));
  for (const Entry& entry : entries) {
    // Each list gives a process's whole use, so one that is in two must not be added up.
    auto& used = holders[entry.pid];
    if (entry.usedBytes != kNotAvailable) used = entry.usedBytes;
  }
}

void Nvml::check(const std::string& name, int status) const {
  if (status == kSuccess) return;
  const char* text = nullptr;
  if (exports("nvmlErrorString")) {
    const char* (*describe)(int) = library_.symbol("nvmlErrorString");
    text = describe(status);
  }
  throw std::runtime_error(name + ": " + (text ? text : "status " + std::to_string(status)));
}

bool Nvml::exports(const std::string& name) const {
  try {
    library_.symbol(name);
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

}  // namespace stuntrig
