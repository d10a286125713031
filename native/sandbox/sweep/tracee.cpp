#include "sandbox/sweep/tracee.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "sandbox/system.h"

namespace stuntrig::sandbox {
namespace {

__ptrace_syscall_info infoOf(pid_t tid) {
  __ptrace_syscall_info info{};
  ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof info, &info);
  return info;
}

void setRegisters(pid_t tid, long result, bool skip) {
  user_regs_struct registers{};
  iovec all{&registers, sizeof registers};
  ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &all);
#if defined(__x86_64__)
  registers.rax = static_cast<uint64_t>(result);
  if (skip) registers.orig_rax = ~0ULL;
#else
  registers.regs[0] = static_cast<uint64_t>(result);
  int none = -1;
  iovec number{&none, sizeof none};
  if (skip) ptrace(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL, &number);
#endif
  ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &all);
}

}  // namespace

pid_t Tracee::pid() const {
  return parsePid(procField(readFile(procPath(tid_, "status")), "Tgid")).value_or(tid_);
}

Syscall Tracee::syscall() const {
  const __ptrace_syscall_info info = infoOf(tid_);
  Syscall call;
  if (info.op != PTRACE_SYSCALL_INFO_SECCOMP) return call;
  call.number = static_cast<long>(info.seccomp.nr);
  std::copy_n(info.seccomp.args, call.args.size(), call.args.begin());
  return call;
}

void Tracee::skipCall(long result) const { setRegisters(tid_, result, true); }

long Tracee::result() const { return infoOf(tid_).exit.rval; }

void Tracee::setResult(long result) const { setRegisters(tid_, result, false); }

bool Tracee::read(uint64_t address, void* into, size_t size) const {
  const iovec local{into, size};
  const iovec remote{reinterpret_cast<void*>(address), size};
  return process_vm_readv(tid_, &local, 1, &remote, 1, 0) == static_cast<ssize_t>(size);
}

bool Tracee::write(uint64_t address, const void* from, size_t size) const {
  const iovec local{const_cast<void*>(from), size};
  const iovec remote{reinterpret_cast<void*>(address), size};
  return process_vm_writev(tid_, &local, 1, &remote, 1, 0) == static_cast<ssize_t>(size);
}

std::string Tracee::readPath(uint64_t address) const {
  // Aligned pieces, since the next page may be unmapped.
  char piece[256];
  std::string path;
  while (path.size() < PATH_MAX) {
    const size_t size = sizeof piece - (address + path.size()) % sizeof piece;
    if (!read(address + path.size(), piece, size)) break;
    const size_t length = strnlen(piece, size);
    path.append(piece, length);
    if (length < size) return path;
  }
  return "";
}

}  // namespace stuntrig::sandbox
