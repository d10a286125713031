#include "sandbox/sweep/vdso.h"

#include <dlfcn.h>
#include <elf.h>
#include <sys/auxv.h>

#include <array>
#include <cstring>

#include "sandbox/sweep/syscalls.h"

namespace stuntrig::sandbox {
namespace {

struct VdsoFunction {
  const char* name;
  uint32_t call;
};

#if defined(__x86_64__)
constexpr VdsoFunction kClockFunctions[] = {{"__vdso_clock_gettime", SYS_clock_gettime},
                                            {"__vdso_gettimeofday", SYS_gettimeofday},
                                            {"__vdso_time", SYS_time}};

// mov eax, call; syscall; ret
std::array<uint8_t, 8> stubFor(uint32_t call) {
  return {0xb8, static_cast<uint8_t>(call), 0, 0, 0, 0x0f, 0x05, 0xc3};
}
#else
constexpr VdsoFunction kClockFunctions[] = {{"__kernel_clock_gettime", SYS_clock_gettime},
                                            {"__kernel_gettimeofday", SYS_gettimeofday}};

// bti c; mov x8, call; svc 0; ret
std::array<uint32_t, 4> stubFor(uint32_t call) {
  return {0xd503245f, 0xd2800008 | call << 5, 0xd4000001, 0xd65f03c0};
}
#endif

// 0 if it has none, or has exited.
uint64_t vdsoAddressOf(pid_t tid) {
  const std::string vector = readFile(procPath(tid, "auxv"));
  Elf64_auxv_t entry;
  for (size_t at = 0; at + sizeof entry <= vector.size(); at += sizeof entry) {
    std::memcpy(&entry, &vector[at], sizeof entry);
    if (entry.a_type == AT_SYSINFO_EHDR) return entry.a_un.a_val;
  }
  return 0;
}

}  // namespace

bool routeClockThroughKernel(const Containment& containment, pid_t tid) {
  const uint64_t theirs = vdsoAddressOf(tid);
  if (theirs == 0) return true;
  // Every process has the same image, so the supervisor's own gives the offsets.
  static void* const own = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
  const Fd memory = containment.openToWriteInProc(std::to_string(tid) + "/mem");
  for (const auto& [name, call] : kClockFunctions) {
    const auto address = reinterpret_cast<uint64_t>(own ? dlsym(own, name) : nullptr);
    const auto at = static_cast<off_t>(theirs + address - getauxval(AT_SYSINFO_EHDR));
    const auto stub = stubFor(call);
    if (address == 0 || pwrite(memory.get(), &stub, sizeof stub, at) < 0) return false;
  }
  return true;
}

}  // namespace stuntrig::sandbox
