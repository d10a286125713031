#include "nvml/nvml.h"

#include <algorithm>
#include <cstring>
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

// How every version of a process list's entry begins.
struct Process {
  unsigned pid;
  unsigned long long usedBytes;
};

// The lists with _v2 and _v3 add two instance ids. Early R535 drivers add a third field to those,
// under the same names, so only what a call has written tells the size.
constexpr std::size_t kVersionedEntryBytes = 24, kWidestEntryBytes = 32;
constexpr unsigned char kUnwritten = 0xa5;

// As nvmlPciInfo_t.
struct PciInfo {
  char legacyBusId[16];
  unsigned domain, bus, device, deviceId, subsystemId;
  char busId[32];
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

std::string Nvml::uuid(Device device) const {
  char text[96] = "";
  const char* name = "nvmlDeviceGetUUID";
  return exports(name) && call(name, device, &text[0], 95U) == kSuccess ? text : "";
}

std::string Nvml::pciAddress(Device device) const {
  PciInfo info{};
  const char* name = "nvmlDeviceGetPciInfo_v3";
  if (!exports(name) || call(name, device, &info) != kSuccess) return "";
  return {info.busId, strnlen(info.busId, sizeof info.busId)};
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
    if (!exports(family + suffix)) continue;
    return addEntries(family + suffix, kVersionedEntryBytes, device, holders);
  }
  addEntries(family, sizeof(Process), device, holders);
}

void Nvml::addEntries(const std::string& name, std::size_t entryBytes, Device device,
                      Holders& holders) const {
  std::vector<unsigned char> bytes;
  unsigned count = 0;
  int status = kInsufficientSize;
  for (int attempt = 0; status == kInsufficientSize && attempt < kListAttempts; ++attempt) {
    count = 2 * count + kSpareEntries;
    bytes.assign(count * kWidestEntryBytes, kUnwritten);
    status = call(name, device, &count, bytes.data());
  }
  check(name, status);
  const std::size_t listed = std::min<std::size_t>(count, bytes.size() / kWidestEntryBytes);
  std::size_t written = bytes.size();
  while (written > 0 && bytes[written - 1] == kUnwritten) --written;
  if (written > listed * kVersionedEntryBytes && written <= listed * kWidestEntryBytes) {
    entryBytes = kWidestEntryBytes;
  }
  for (std::size_t at = 0; at < listed; ++at) {
    Process entry;
    std::memcpy(&entry, &bytes[at * entryBytes], sizeof entry);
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
  return library_.optionalSymbol(name).address != nullptr;
}

}  // namespace stuntrig
