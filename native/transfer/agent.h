#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "transfer/memory.h"
#include "transfer/nixl.h"
#include "transfer/owned.h"

namespace stuntrig::transfer {

enum class Operation { kRead = 0, kWrite = 1 };

using Message = std::optional<std::string>;

// The backends that a call may use, by their plugins' names. None means any.
using Plugins = std::vector<std::string>;
using Params = std::map<std::string, std::string>;
// As the C API's struct: three times in microseconds, the bytes and the descriptors.
using Telemetry = std::array<std::uint64_t, 5>;

struct PluginInfo {
  std::vector<int> memTypes;
  Params params;
};

struct Notif {
  std::string sender;
  std::string message;
};

// One NIXL agent, in C++ types. It checks nothing: Fabric decides which calls are safe.
// It has no progress thread, so it sends and receives only inside these calls.
class Agent {
 public:
  Agent(std::shared_ptr<const Nixl> nixl, std::string agentName);
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;
  ~Agent() { stop(); }

  Status start(bool withTelemetry);
  void stop();
  // Forgets the agent without calling it, for when any call might touch freed memory.
  void abandon() { raw_ = nullptr; }
  bool running() const { return raw_ != nullptr; }

  Status createBackend(const std::string& plugin, const Params& params,
                       const BackendConfig& config);
  bool lacks(const Plugins& plugins) const;
  Status registerMem(const Ranges& ranges, const Plugins& plugins);
  Status deregisterMem(const Ranges& ranges, const Plugins& plugins);

  Status plugins(Plugins& names);
  Status pluginInfo(const std::string& plugin, PluginInfo& info);
  Status backendInfo(const std::string& plugin, PluginInfo& info);
  Status queryFiles(const std::vector<std::string>& paths, const std::string& plugin,
                    std::vector<std::optional<Params>>& files);
  Status telemetry(void* request, Telemetry& telemetry);
  std::string pluginOf(void* request);

  Status getLocalMD(std::string& metadata);
  // It says how to reach the agent only if `ranges` is empty.
  Status getLocalPartialMD(const Ranges& ranges, std::string& metadata);
  Status makeConnection(const std::string& peer);
  Status loadRemoteMD(const std::string& metadata, std::string& peer);
  Status invalidateRemoteMD(const std::string& peer);
  Status checkRemoteMD(const std::string& peer, const Ranges& ranges);

  Status prepDlist(const std::string& peer, const Ranges& ranges, const Plugins& plugins,
                   void*& dlist);
  Status releaseDlist(void*& dlist);

  Status createRequest(Operation operation, const Ranges& local, const Ranges& remote,
                       const std::string& peer, const Message& notif, const Plugins& plugins,
                       void*& request);
  Status makeRequest(Operation operation, void* local, const std::vector<int>& localIndices,
                     void* remote, const std::vector<int>& remoteIndices, const Message& notif,
                     const Plugins& plugins, void*& request);
  Status post(void* request);
  // As `post`, and replaces the request's notification.
  Status post(void* request, const Message& notif);
  Status status(void* request);
  Status releaseRequest(void*& request);

  Status notify(const std::string& peer, const std::string& message);
  // Sends a notification that the peer counts in `markersSeen` and keeps out of its inbox.
  Status sendMarker(const std::string& peer);
  // Lets the agent send and receive, and moves what has arrived to `inbox`.
  Status progress();

  const std::string name;
  std::vector<Notif> inbox;
  std::size_t markersSeen = 0;
  std::size_t markersDue = 0;

 private:
  Owned options(const Message& notif, const Plugins& plugins) const;

  const std::shared_ptr<const Nixl> nixl_;
  // The C API's wrappers. The backends themselves belong to the agent.
  std::map<std::string, Owned> backends_;
  void* raw_ = nullptr;
};

}  // namespace stuntrig::transfer
