#include "transfer/nixl.h"

#include <unistd.h>

#include <cstdlib>
#include <mutex>

namespace stuntrig::transfer {
namespace {

// UCX reads these when it is loaded, and again for each backend.
void configureUcx() {
  // With UCX's signal handlers installed, a WebAssembly trap would kill Node.
  setenv("UCX_HANDLE_ERRORS", "none", 1);
  // UCX patches libc's memory calls as it starts, while Node's threads are using them. That
  // corrupted the heap in about one process of twenty. Only its registration caches need the hooks.
  setenv("UCX_MEM_EVENTS", "no", 0);
  setenv("UCX_MEM_MMAP_HOOK_MODE", "none", 0);
  setenv("UCX_MEMTYPE_CACHE", "n", 0);
  // Only over TCP does a transfer wait for its target, which holds and buffer checks rely on.
  // On a GPU host NIXL rejects a transport list that has no CUDA support.
  const bool gpuHost = access("/dev/nvidiactl", F_OK) == 0;
  setenv("UCX_TLS", gpuHost ? "tcp,cuda_copy" : "tcp", 1);
  setenv("UCX_NET_DEVICES", "lo", 1);
  // Tests provoke errors on purpose, so both libraries are quiet unless the user asks.
  setenv("UCX_LOG_LEVEL", "fatal", 0);
  setenv("NIXL_LOG_LEVEL", "FATAL", 0);
}

SharedLibrary openConfigured(const std::string& path) {
  static std::once_flag configured;
  std::call_once(configured, configureUcx);
  return SharedLibrary(path);
}

}  // namespace

Nixl::Nixl(const std::string& path) : library_(openConfigured(path)) {}

}  // namespace stuntrig::transfer
