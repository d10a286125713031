#include "transfer/nixl.h"

#include <map>
#include <mutex>
#include <stdexcept>

namespace stuntrig::transfer {

std::shared_ptr<const Nixl> Nixl::open(const std::string& path, const Variables& variables) {
  static std::mutex mutex;
  // Never destroyed, since a worker thread may still be running while the process exits.
  static auto& opened = *new std::map<std::string, std::shared_ptr<const Nixl>>;
  const std::lock_guard<std::mutex> lock(mutex);
  std::shared_ptr<const Nixl>& nixl = opened[path];
  if (!nixl) {
    const ScopedEnvironment environment(variables);
    nixl.reset(new Nixl(path));
  }
  return nixl;
}

// NIXL would load UCX for the first backend. Asking about the plugin loads it now, and for good.
Nixl::Nixl(const std::string& path) : library_(path) {
  Ptr agent = nullptr;
  if (createAgent("loader", kAgentConfig, &agent) != kSuccess) {
    throw std::runtime_error(path + " cannot create an agent");
  }
  Ptr memoryKinds = nullptr;
  Ptr params = nullptr;
  const Status status = getPluginParams(agent, "UCX", &memoryKinds, &params);
  if (status == kSuccess) {
    destroyMemoryKinds(memoryKinds);
    destroyParams(params);
  }
  destroyAgent(agent);
  if (status != kSuccess) throw std::runtime_error(path + " cannot load its UCX plugin");
}

}  // namespace stuntrig::transfer
