// The few read-only calls of NVIDIA's management library that preflight needs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "common/shared_library.h"

namespace stuntrig {

// Every method throws std::runtime_error, with the call's name and NVML's text, if NVML refuses.
class Nvml {
 public:
  using Device = void*;

  // As nvmlMemory_t.
  struct Memory {
    unsigned long long totalBytes, freeBytes, usedBytes;
  };

  // Bytes by pid, where the driver keeps that figure.
  using Holders = std::map<unsigned, std::optional<std::uint64_t>>;

  explicit Nvml(const std::string& path);
  ~Nvml();
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;

  unsigned count() const;
  Device device(unsigned index) const;
  // Each is empty if NVML does not give it.
  std::string uuid(Device device) const;
  std::string pciAddress(Device device) const;
  Memory memory(Device device) const;
  Holders holders(Device device) const;

 private:
  template <typename... Args>
  int call(const std::string& name, Args... args) const;
  void check(const std::string& name, int status) const;
  bool exports(const std::string& name) const;
  void addHolders(const std::string& family, Device device, Holders& holders) const;
  void addEntries(const std::string& name, std::size_t entryBytes, Device device,
                  Holders& holders) const;

  SharedLibrary library_;
};

}  // namespace stuntrig
