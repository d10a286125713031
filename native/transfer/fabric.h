#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "common/handle_table.h"
#include "transfer/vram.h"
#include "transfer/wire.h"

namespace stuntrig::transfer {

// One rig's agents and all that they own. No sequence of calls can make NIXL touch freed memory:
// each handle is looked up, and what the library would not survive is refused with a status.
//
// A function that returns a Handle returns a negative status in its place when it fails.
class Fabric {
 public:
  Fabric(std::shared_ptr<const Nixl> nixl, BackendConfig config)
      : nixl_(std::move(nixl)), backendConfig_(std::move(config)) {}
  Fabric(const Fabric&) = delete;
  Fabric& operator=(const Fabric&) = delete;
  ~Fabric();

  // Lands what is in flight, then frees everything.
  void close();

  Handle createAgent(const std::string& name, bool withTelemetry);
  Status destroyAgent(Handle agent);
  Status createBackend(Handle agent, const std::string& plugin, const Params& params);
  // Keeps the buffer until the fabric closes. Only such host memory can be registered.
  void pin(std::unique_ptr<Buffer> buffer);
  Status registerMem(Handle agent, const Ranges& ranges, const Plugins& named);
  Status deregisterMem(Handle agent, const Ranges& ranges, const Plugins& named);

  // For the calls that cannot make NIXL unsafe: `question` gets the running Agent.
  template <typename Question>
  Status ask(Handle agent, Question question) {
    return withHost(agent, [&](Host& host) { return question(*host.agent); });
  }
  Status getBackendParams(Handle agent, const std::string& plugin, PluginInfo& info);

  Status getLocalMD(Handle agent, std::string& metadata);
  Status getLocalPartialMD(Handle agent, const Ranges& ranges, bool connects,
                           std::string& metadata);
  Status loadRemoteMD(Handle agent, const std::string& metadata, std::string& peer);
  Status invalidateRemoteMD(Handle agent, const std::string& peer);
  Status checkRemoteMD(Handle agent, const std::string& peer, const Ranges& ranges);

  Status genNotif(Handle agent, const std::string& peer, const std::string& message);
  Status getNotifs(Handle agent, std::vector<Notif>& notifs);

  Handle prepXferDlist(Handle agent, const std::string& peer, Ranges ranges, const Plugins& named);
  Status releaseDlist(Handle agent, Handle dlist);
  Handle createXferReq(Handle agent, Operation operation, Ranges local, Ranges remote,
                       const std::string& peer, Message notif, const Plugins& named);
  Handle makeXferReq(Handle agent, Operation operation, Handle localSide,
                     const std::vector<int>& localIndices, Handle remoteSide,
                     const std::vector<int>& remoteIndices, Message notif, const Plugins& named);
  Status postXferReq(Handle agent, Handle request, const Message& notif);
  Status getXferTelemetry(Handle agent, Handle request, Telemetry& telemetry);
  Status queryXferBackend(Handle agent, Handle request, std::string& plugin);
  Status getXferStatus(Handle agent, Handle request);
  Status releaseXferReq(Handle agent, Handle request);

  // The test's controls.
  Vram& vram() { return vram_; }
  std::vector<Handle> inFlight(bool includeHeld) const;
  void holdAll() { wire_.holdAll(); }
  void resume();
  // Between these two a poll no longer lands a transfer, so that `confirm` can say when it does.
  void beginLockstep() { inLockstep_ = true; }
  void endLockstep() { inLockstep_ = false; }
  Status hold(Handle request);
  Status land(Handle request);
  Status loseNotif(Handle request);
  Status stickStatus(Handle request);
  Status killAgent(Handle agent);
  Status restartAgent(Handle agent);

 private:
  struct Backend {
    Params params;
    std::vector<int> memTypes;
    std::multiset<Range> registered;
  };

  // What an agent's handle names. It outlasts a kill, and a restart gives it a new Agent.
  struct Host {
    std::shared_ptr<Agent> agent;
    bool hasTelemetry = false;
    std::map<std::string, Backend> backends;  // by plugin
    std::map<std::string, std::shared_ptr<Link>> links;

    // Whether metadata can list the range, which it cannot for POSIX.
    bool shares(const Range& range) const {
      return std::any_of(backends.begin(), backends.end(), [&](const auto& entry) {
        return entry.first != "POSIX" && entry.second.registered.count(range) > 0;
      });
    }
  };

  // Who gave out a piece of metadata, and the registrations that it lists.
  struct Origin {
    std::shared_ptr<Agent> agent;
    std::set<Range> ranges;
    bool connects = true;  // whether it says how to reach the agent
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
  // The same for a call that names backends, which the agent must have.
  template <typename Action>
  auto withHost(Handle agent, const Plugins& named, Action action) {
    return withHost(agent, [&](Host& host) -> decltype(action(host)) {
      return host.agent->lacks(named) ? kNotFound : action(host);
    });
  }
  template <typename Action>
  Status withRequest(Handle agent, Handle request, Action action);

  Status start(Host& host, const std::string& name);
  void stop(Host& host);
  bool memoryIntact();
  void abandonAll();
  const Buffer* bufferOf(const Range& range) const;
  Status checkOwned(const Range& range) const;
  Handle adopt(std::shared_ptr<Request> request);
  std::shared_ptr<Request> findFlight(Handle request) const;
  Status catchUp(Request& request);

  const std::shared_ptr<const Nixl> nixl_;
  const BackendConfig backendConfig_;
  Vram vram_;
  // Kept until close: a peer's old metadata can reach memory long after it was deregistered.
  std::multimap<std::uintptr_t, std::unique_ptr<Buffer>> buffers_;  // by address
  std::map<std::string, Origin> origins_;                           // by metadata
  Handle lastIssued_ = 0;
  HandleTable<Host> hosts_{lastIssued_};
  HandleTable<Dlist> dlists_{lastIssued_};
  HandleTable<Request> requests_{lastIssued_};
  Wire wire_;
  bool abandoned_ = false;
  bool inLockstep_ = false;
};

}  // namespace stuntrig::transfer
