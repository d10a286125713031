// A thread that is stopped under ptrace. It may be killed at any moment, so nothing here throws.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace stuntrig::sandbox {

struct Syscall {
  long number = -1;
  std::array<uint64_t, 6> args{};

  // An argument that the kernel takes as an int, whatever the register's upper half holds.
  int intArg(size_t index) const { return static_cast<int>(args[index]); }
};

class Tracee {
 public:
  explicit Tracee(pid_t tid) : tid_(tid) {}

  pid_t tid() const { return tid_; }
  pid_t pid() const;

  // At the entry to a call.
  Syscall syscall() const;
  void skipCall(long result) const;
  // At the return from one. A failure is a negated errno.
  long result() const;
  void setResult(long result) const;

  bool read(uint64_t address, void* into, size_t size) const;
  bool write(uint64_t address, const void* from, size_t size) const;
  std::string readPath(uint64_t address) const;

  template <typename Value>
  std::optional<Value> read(uint64_t address) const {
    Value value;
    return read(address, &value, sizeof value) ? std::optional(value) : std::nullopt;
  }
  template <typename Value>
  bool write(uint64_t address, const Value& value) const {
    return write(address, &value, sizeof value);
  }

 private:
  pid_t tid_;
};

}  // namespace stuntrig::sandbox
