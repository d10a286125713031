// stuntrig-nvml LIBRARY prints one reading. It is a process of its own because NVML can hang on a
// wedged card, which is when a reading is most wanted. Each line is one of
//   memory DEVICE TOTAL FREE      no-memory DEVICE WHY
//   holder DEVICE PID [BYTES]     no-holders DEVICE WHY
//   uuid DEVICE [UUID]            pci DEVICE [ADDRESS]
#include <exception>
#include <iostream>

#include "nvml/nvml.h"

namespace {

void printDevice(const stuntrig::Nvml& nvml, unsigned index) {
  try {
    const auto device = nvml.device(index);
    std::cout << "uuid " << index << ' ' << nvml.uuid(device) << '\n';
    std::cout << "pci " << index << ' ' << nvml.pciAddress(device) << '\n';
    const auto memory = nvml.memory(device);
    std::cout << "memory " << index << ' ' << memory.totalBytes << ' ' << memory.freeBytes << '\n';
  } catch (const std::exception& error) {
    std::cout << "no-memory " << index << ' ' << error.what() << '\n';
  }
  try {
    for (const auto& [pid, usedBytes] : nvml.holders(nvml.device(index))) {
      std::cout << "holder " << index << ' ' << pid;
      if (usedBytes) std::cout << ' ' << *usedBytes;
      std::cout << '\n';
    }
  } catch (const std::exception& error) {
    std::cout << "no-holders " << index << ' ' << error.what() << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: stuntrig-nvml LIBRARY\n";
    return 2;
  }
  try {
    const stuntrig::Nvml nvml(argv[1]);
    for (unsigned index = 0, count = nvml.count(); index < count; ++index) printDevice(nvml, index);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
