#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <utility>

namespace stuntrig {

// What JavaScript holds in place of a pointer. Valid handles are positive.
using Handle = std::int64_t;

// Maps handles to objects. Tables that share a counter never issue one number twice, so a forged
// handle, a stale one and one of another kind all find nothing.
template <typename T>
class HandleTable {
 public:
  explicit HandleTable(Handle& lastIssued) : lastIssued_(lastIssued) {}

  Handle add(std::shared_ptr<T> object) {
    objects_.emplace_hint(objects_.end(), ++lastIssued_, std::move(object));
    return lastIssued_;
  }

  std::shared_ptr<T> find(Handle handle) const {
    const auto found = objects_.find(handle);
    return found == objects_.end() ? nullptr : found->second;
  }

  void erase(Handle handle) { objects_.erase(handle); }

  template <typename Predicate>
  void eraseIf(Predicate matches) {
    for (auto entry = objects_.begin(); entry != objects_.end();) {
      entry = matches(*entry->second) ? objects_.erase(entry) : std::next(entry);
    }
  }

  auto begin() const { return objects_.begin(); }
  auto end() const { return objects_.end(); }

 private:
  Handle& lastIssued_;
  std::map<Handle, std::shared_ptr<T>> objects_;
};

}  // namespace stuntrig
