#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <tuple>
#include <utility>
#include <vector>

namespace stuntrig::transfer {

// NIXL's numbers for the types of memory.
constexpr int kDram = 0;
constexpr int kVram = 1;
constexpr int kFile = 4;

// For a file, `addr` is an offset and `device` a descriptor.
struct Range {
  std::uintptr_t addr;
  std::size_t len;
  int type = kDram;
  std::uint64_t device = 0;

  auto key() const { return std::tie(type, device, addr, len); }
  bool operator==(const Range& other) const { return key() == other.key(); }
  bool operator<(const Range& other) const { return key() < other.key(); }
  bool sharesSpace(const Range& other) const {
    return type == other.type && device == other.device;
  }
  // By address alone.
  bool covers(const Range& inner) const {
    return addr <= inner.addr && inner.addr + inner.len <= addr + len;
  }
};

using Ranges = std::vector<Range>;

// Registrations, arranged to tell by bisection whether one of them holds a range.
class Coverage {
 public:
  explicit Coverage(Ranges ranges) : ranges_(std::move(ranges)) {
    std::sort(ranges_.begin(), ranges_.end());
    for (std::size_t at = 0; at < ranges_.size(); ++at) {
      const Range& range = ranges_[at];
      // A file of no length is all of it.
      std::uintptr_t end =
          range.type == kFile && range.len == 0 ? SIZE_MAX : range.addr + range.len;
      if (at > 0 && ranges_[at - 1].sharesSpace(range)) end = std::max(end, reach_.back());
      reach_.push_back(end);
    }
  }

  bool coversAny(const Ranges& ranges) const {
    return std::any_of(ranges.begin(), ranges.end(), [&](const Range& range) {
      const Range last{range.addr, SIZE_MAX, range.type, range.device};
      const auto count = static_cast<std::size_t>(
          std::distance(ranges_.begin(), std::upper_bound(ranges_.begin(), ranges_.end(), last)));
      return count > 0 && ranges_[count - 1].sharesSpace(range) &&
             range.addr + range.len <= reach_[count - 1];
    });
  }

 private:
  Ranges ranges_;
  // For each, the furthest end among it and those before it in its space.
  std::vector<std::uintptr_t> reach_;
};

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
