#pragma once

#include <napi.h>

namespace stuntrig {

// Adds an export to the addon. Define one at namespace scope in a backend's binding.
struct AddonExport {
  using Define = Napi::Function (*)(Napi::Env);
  AddonExport(const char* name, Define define);
};

}  // namespace stuntrig
