#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/handle_table.h"
#include "transfer/wire.h"

namespace stuntrig::transfer {

// One rig's agents and all that they own. No sequence of calls can make NIXL touch freed memory:
// each handle is looked up, and what the library would not survive is refused with a status.
//
// A function that returns a Handle returns a negative status in its place when it fails.
class Fabric {
 public:
  using Buffers = std::vector<std::unique_ptr<Buffer>>;

  explicit Fabric(std::shared_ptr<const Nixl> nixl) : nixl_(std::move(nixl)) {}
  Fabric(const Fabric&) = delete;
  Fabric& operator=(const Fabric&) = delete;
  ~Fabric();

  // Lands what is in flight, then frees everything.
  void close();

  Handle createAgent(const std::string& name);
  Status destroyAgent(Handle agent);
  Status createBackend(Handle agent, const std::string& plugin);
  Status registerMem(Handle agent, Buffers buffers);
  Status deregisterMem(Handle agent, const Ranges& ranges);

  Status getLocalMD(Handle agent, std::string& metadata);
  Status loadRemoteMD(Handle agent, const std::string& metadata, std::string& peer);
  Status invalidateRemoteMD(Handle agent, const std::string& peer);
  Status checkRemoteMD(Handle agent, const std::string& peer, const Ranges& ranges);

  Status genNotif(Handle agent, const std::string& peer, const std::string& message);
  Status getNotifs(Handle agent, std::vector<Notif>& notifs);

  Handle prepXferDlist(Handle agent, const std::string& peer, Ranges ranges);
  Status releaseDlist(Handle agent, Handle dlist);
  Handle createXferReq(Handle agent, Operation operation, Ranges local, Ranges remote,
                       const std::string& peer, Message notif);
  Handle makeXferReq(Handle agent, Operation operation, Handle localSide,
                     const std::vector<int>& localIndices, Handle remoteSide,
                     const std::vector<int>& remoteIndices, Message notif);
  Status postXferReq(Handle agent, Handle request);
  Status getXferStatus(Handle agent, Handle request);
  Status releaseXferReq(Handle agent, Handle request);

  // The test's controls.
  Vram& vram() { return vram_; }
  std::vector<Handle> inFlight(bool includeHeld) const;
  void holdAll() { wire_.holdAll(); }
  void resume();
  Status hold(Handle request);
  Status land(Handle request);
  Status loseNotif(Handle request);
  Status stickStatus(Handle request);
  Status killAgent(Handle agent);
  Status restartAgent(Handle agent);

 private:
  // What an agent's handle names. It outlasts a kill, and a restart gives it a new Agent.
  struct Host {
    std::shared_ptr<Agent> agent;
    std::vector<std::string> plugins;
    Ranges registered;
    std::map<std::string, std::shared_ptr<Link>> links;
  };

  // Runs `action` on a running agent's host, or says why there is none.
  template <typename Action>
  auto withHost(Handle agent, Action action) -> decltype(action(std::declval<Host&>())) {
    const auto host = hosts_.find(agent);
    if (!host) return kBadHandle;
    if (!memoryIntact()) return kDetached;
    if (!host->agent->running()) return kAgentDead;
    return action(*host);
  }
  template <typename Action>
  Status withRequest(Handle agent, Handle request, Action action);

  Status start(Host& host, const std::string& name);
  void stop(Host& host);
  bool memoryIntact();
  void abandonAll();
  const Buffer* bufferOf(const Range& range) const;
  Handle adopt(std::shared_ptr<Request> request);
  std::shared_ptr<Request> findFlight(Handle request) const;
  Status catchUp(Request& request);

  const std::shared_ptr<const Nixl> nixl_;
  Vram vram_;
  // Kept until close: a peer's old metadata can reach memory long after it was deregistered.
  Buffers buffers_;
  std::map<std::string, std::shared_ptr<Agent>> authors_;  // by the metadata that each gave out
  Handle lastIssued_ = 0;
  HandleTable<Host> hosts_{lastIssued_};
  HandleTable<Dlist> dlists_{lastIssued_};
  HandleTable<Request> requests_{lastIssued_};
  Wire wire_;
  bool abandoned_ = false;
};

}  // namespace stuntrig::transfer
