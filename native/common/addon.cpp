// The addon's entry point.
#include "common/addon.h"

#include <utility>
#include <vector>

namespace stuntrig {
namespace {

// Made on first use, because other files add to it while the library is being initialized.
auto& registered() {
  static std::vector<std::pair<const char*, AddonExport::Define>> all;
  return all;
}

Napi::Object init(Napi::Env env, Napi::Object exports) {
  for (const auto& [name, define] : registered()) exports[name] = define(env);
  return exports;
}

}  // namespace

AddonExport::AddonExport(const char* name, Define define) {
  registered().emplace_back(name, define);
}

NODE_API_MODULE(stuntrig, init)

}  // namespace stuntrig
