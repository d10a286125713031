#pragma once

#include <memory>
#include <stdexcept>

#include "transfer/status.h"

namespace stuntrig::transfer {

// One of the library's argument objects, with the function that destroys it.
using Owned = std::unique_ptr<void, Status (*)(void*)>;

// Argument objects fail only when memory runs out.
inline void require(Status status) {
  if (status != kSuccess) throw std::runtime_error("NIXL could not allocate a call's arguments");
}

template <typename Create, typename... Args>
Owned own(Status (*destroy)(void*), Create create, Args... args) {
  void* object = nullptr;
  require(create(args..., &object));
  return {object, destroy};
}

}  // namespace stuntrig::transfer
