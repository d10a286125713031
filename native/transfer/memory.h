#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace stuntrig::transfer {

struct Range {
  std::uintptr_t addr;
  std::size_t len;

  bool operator==(const Range& other) const { return addr == other.addr && len == other.len; }
  bool covers(const Range& inner) const {
    return addr <= inner.addr && inner.addr + inner.len <= addr + len;
  }
};

using Ranges = std::vector<Range>;

inline bool coversAny(const Range& outer, const Ranges& ranges) {
  return std::any_of(ranges.begin(), ranges.end(), [&](const Range& r) { return outer.covers(r); });
}

// The caller's memory, kept from the garbage collector for as long as this object lives.
class Buffer {
 public:
  explicit Buffer(Range bytes) : range(bytes) {}
  virtual ~Buffer() = default;

  // False once the caller has detached or shrunk it, after which the memory may be gone.
  virtual bool intact() const = 0;

  const Range range;
};

}  // namespace stuntrig::transfer
