#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "transfer/memory.h"
#include "transfer/nixl.h"
#include "transfer/vram.h"

namespace stuntrig::transfer {

enum class Operation { kRead = 0, kWrite = 1 };

using Message = std::optional<std::string>;

struct Notif {
  std::string sender;
  std::string message;
};

// One NIXL agent, in C++ types. It checks nothing: Fabric decides which calls are safe.
// It has no progress thread, so it sends and receives only inside these calls.
class Agent {
 public:
  Agent(std::shared_ptr<const Nixl> nixl, const Vram& vram, std::string agentName);
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;
  ~Agent() { stop(); }

  Status start();
  void stop();
  // Forgets the agent without calling it, for when any call might touch freed memory.
  void abandon() { raw_ = nullptr; }
  bool running() const { return raw_ != nullptr; }

  Status createBackend(const std::string& plugin);
  Status registerMem(const Ranges& ranges);
  Status deregisterMem(const Ranges& ranges);

  Status getLocalMD(std::string& metadata);
  Status loadRemoteMD(const std::string& metadata, std::string& peer);
  Status invalidateRemoteMD(const std::string& peer);
  Status checkRemoteMD(const std::string& peer, const Ranges& ranges);

  Status prepDlist(const std::string& peer, const Ranges& ranges, void*& dlist);
  Status releaseDlist(void*& dlist);

  Status createRequest(Operation operation, const Ranges& local, const Ranges& remote,
                       const std::string& peer, const Message& notif, void*& request);
  Status makeRequest(Operation operation, void* local, const std::vector<int>& localIndices,
                     void* remote, const std::vector<int>& remoteIndices, const Message& notif,
                     void*& request);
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
  const std::shared_ptr<const Nixl> nixl_;
  const Vram& vram_;
  void* raw_ = nullptr;
};

}  // namespace stuntrig::transfer
