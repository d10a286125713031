// Agents, metadata and notifications. The rest is in fabric_memory.cpp and fabric_requests.cpp.
#include "transfer/fabric.h"

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <utility>

namespace stuntrig::transfer {
namespace {

constexpr std::string_view kMetadataHeader = "nixlSerDes";
constexpr std::string_view kRangesTag = "nixlSecElms";
constexpr std::string_view kSectionTag = "MemSection";

// The C API cannot ask for both ranges and the way to reach their agent. This joins the front of
// metadata that has only the second to the back of metadata that has only the first.
std::string joined(const std::string& connection, const std::string& ranges,
                   const std::string& name) {
  // The name comes first, after a tag and a length, and may hold anything.
  const std::size_t afterName = kMetadataHeader.size() + sizeof("|Agent") - 1 + 8 + name.size();
  return connection.substr(0, connection.rfind(kSectionTag)) +
         ranges.substr(ranges.find(kSectionTag, afterName));
}

// Metadata that NIXL accepts up to its list of ranges, and fails on there.
std::string withUnreadableRanges(std::string metadata) {
  metadata.at(metadata.rfind(kRangesTag)) = '?';
  return metadata;
}

}  // namespace

Fabric::~Fabric() {
  // This may run in a finalizer, which cannot ask whether the buffers in flight still exist.
  if (!wire_.flights().empty()) abandonAll();
  close();
}

void Fabric::close() {
  if (memoryIntact()) wire_.landAll([](const Request&) { return true; });
  for (const auto& [handle, host] : hosts_) stop(*host);
  const auto all = [](const auto&) { return true; };
  requests_.eraseIf(all);
  dlists_.eraseIf(all);
  hosts_.eraseIf(all);
  origins_.clear();
  buffers_.clear();
  vram_.freeAll();
}

// A buffer that was detached under a transfer may be freed already, and the library cannot be
// told to forget it. The only safe course is never to call these agents again.
bool Fabric::memoryIntact() {
  const Wire::Flights& flights = wire_.flights();
  if (std::any_of(flights.begin(), flights.end(), [](const auto& f) { return !f->intact(); })) {
    abandonAll();
  }
  return !abandoned_;
}

void Fabric::abandonAll() {
  abandoned_ = true;
  wire_.dropAll([](const Request&) { return true; });
  for (const auto& [handle, host] : hosts_) host->agent->abandon();
}

Status Fabric::start(Host& host, const std::string& name) {
  host.agent = std::make_shared<Agent>(nixl_, name);
  host.links = {{name, std::make_shared<Link>(Link{host.agent})}};
  return host.agent->start(host.hasTelemetry);
}

void Fabric::stop(Host& host) {
  Agent& agent = *host.agent;
  if (!memoryIntact() || !agent.running()) return;
  // Ending its own transfers makes the agent take in others', so then all of them land, not some.
  const auto unfinished = [&](const Request& r) { return r.agent == host.agent && r.unpolled; };
  bool busy = false;
  for (const auto& flight : wire_.flights()) busy |= unfinished(*flight);
  for (const auto& [handle, request] : requests_) busy |= unfinished(*request);
  const auto involved = [&](const Request& r) {
    return r.agent == host.agent || r.link->target == host.agent;
  };
  if (busy) wire_.landAll(involved);
  wire_.dropAll(involved);
  // With its peers gone, releasing a request that has landed cannot send a notification.
  for (const auto& [peer, link] : host.links) agent.invalidateRemoteMD(peer);
  for (const auto& [handle, request] : requests_) {
    if (request->agent == host.agent) agent.releaseRequest(request->raw);
  }
  for (const auto& [handle, dlist] : dlists_) {
    if (dlist->agent == host.agent) agent.releaseDlist(dlist->raw);
  }
  agent.stop();
  // The others notice the closed sockets now, so that their next call has one outcome.
  for (const auto& [handle, other] : hosts_) {
    if (!wire_.frozen(*other->agent)) other->agent->progress();
  }
}

Handle Fabric::createAgent(const std::string& name, bool withTelemetry) {
  auto host = std::make_shared<Host>();
  host->hasTelemetry = withTelemetry;
  const Status status = start(*host, name);
  return status == kSuccess ? hosts_.add(std::move(host)) : status;
}

Status Fabric::destroyAgent(Handle agent) {
  if (const Status status = killAgent(agent); status != kSuccess) return status;
  const auto owned = [&](const auto& child) { return child.owner == agent; };
  requests_.eraseIf(owned);
  dlists_.eraseIf(owned);
  hosts_.erase(agent);
  return kSuccess;
}

Status Fabric::killAgent(Handle agent) {
  const auto host = hosts_.find(agent);
  if (!host) return kBadHandle;
  stop(*host);
  return kSuccess;
}

Status Fabric::restartAgent(Handle agent) {
  if (const Status status = killAgent(agent); status != kSuccess) return status;
  Host& host = *hosts_.find(agent);
  Status status = start(host, std::string(host.agent->name));
  for (const auto& [plugin, backend] : host.backends) {
    if (status == kSuccess)
      status = host.agent->createBackend(plugin, backend.params, backendConfig_);
    // A list holds one type of memory.
    std::map<int, Ranges> lists;
    for (const Range& range : backend.registered) lists[range.type].push_back(range);
    for (const auto& [type, list] : lists) {
      if (status == kSuccess) status = host.agent->registerMem(list, {plugin});
    }
  }
  return status;
}

Status Fabric::createBackend(Handle agent, const std::string& plugin, const Params& params) {
  return withHost(agent, [&](Host& host) {
    PluginInfo info;
    Status status = host.agent->createBackend(plugin, params, backendConfig_);
    if (status == kSuccess) status = host.agent->backendInfo(plugin, info);
    if (status == kSuccess) host.backends[plugin] = {params, info.memTypes, {}};
    return status;
  });
}

Status Fabric::getBackendParams(Handle agent, const std::string& plugin, PluginInfo& info) {
  return withHost(agent, {plugin}, [&](Host& host) {
    const Status status = host.agent->backendInfo(plugin, info);
    // Unless the caller gave it, that parameter is the kit's.
    if (!host.backends.at(plugin).params.count("engine_config")) info.params.erase("engine_config");
    return status;
  });
}

Status Fabric::getLocalMD(Handle agent, std::string& metadata) {
  return withHost(agent, [&](Host& host) {
    const Status status = host.agent->getLocalMD(metadata);
    if (status != kSuccess) return status;
    Origin& origin = origins_[metadata] = {host.agent, {}};
    for (const auto& [plugin, backend] : host.backends) {
      for (const Range& range : backend.registered) {
        if (host.shares(range)) origin.ranges.insert(range);
      }
    }
    return kSuccess;
  });
}

Status Fabric::getLocalPartialMD(Handle agent, const Ranges& ranges, bool connects,
                                 std::string& metadata) {
  return withHost(agent, [&](Host& host) {
    Status status = host.agent->getLocalPartialMD(ranges, metadata);
    std::string other;
    if (status == kSuccess && ranges.empty()) {
      // With no backend that has peers NIXL still gives metadata, of a peer that nothing can reach.
      status = host.agent->getLocalMD(other);
    } else if (status == kSuccess && connects) {
      status = host.agent->getLocalPartialMD({}, other);
      if (status == kSuccess) metadata = joined(other, metadata, host.agent->name);
    }
    if (status != kSuccess) return status;
    Origin& origin = origins_[metadata] = {host.agent, {}, connects || ranges.empty()};
    for (const Range& range : ranges) {
      if (host.shares(range)) origin.ranges.insert(range);
    }
    return kSuccess;
  });
}

Status Fabric::loadRemoteMD(Handle agent, const std::string& metadata, std::string& peer) {
  return withHost(agent, [&](Host& host) {
    const auto origin = origins_.find(metadata);
    if (origin == origins_.end()) {
      // NIXL trusts the addresses in whatever it can parse, so altered metadata must not reach it.
      if (metadata.rfind(kMetadataHeader, 0) == 0) return kMismatch;
      const Status status = host.agent->loadRemoteMD(metadata, peer);
      return status == kSuccess ? kMismatch : status;
    }
    const auto& [author, ranges, connects] = origin->second;
    // Some versions drop a dead peer's metadata by themselves.
    const std::string& name = author->name;
    const auto old = host.links.find(name);
    if (old != host.links.end() && name != host.agent->name &&
        host.agent->checkRemoteMD(name, {}) != kSuccess) {
      old->second->valid = false;
      host.links.erase(old);
    }
    // NIXL unpacks a new range's key on its connection to the peer. Before 1.5 it does so even when
    // the peer's death has freed that connection. Failing it a step earlier leaves the agent as the
    // failed unpacking of 1.5 does.
    const auto known = host.links.find(name);
    // Ranges alone do not say whose they are, so NIXL would add them to any peer of that name.
    if (!connects && name != host.agent->name) {
      if (known == host.links.end()) return kNotFound;
      if (known->second->target != author) return kNotAllowed;
    }
    if (known != host.links.end() && known->second->target == author && !author->running() &&
        !std::includes(known->second->ranges.begin(), known->second->ranges.end(), ranges.begin(),
                       ranges.end())) {
      host.agent->loadRemoteMD(withUnreadableRanges(metadata), peer);
      return kBackend;
    }
    const Status status = host.agent->loadRemoteMD(metadata, peer);
    if (status != kSuccess) return status;
    Link& link = *host.links.emplace(peer, std::make_shared<Link>(Link{author})).first->second;
    link.ranges.insert(ranges.begin(), ranges.end());
    return kSuccess;
  });
}

Status Fabric::invalidateRemoteMD(Handle agent, const std::string& peer) {
  return withHost(agent, [&](Host& host) {
    const auto link = host.links.find(peer);
    if (link != host.links.end() && peer != host.agent->name) {
      wire_.markEnd(*host.agent, *link->second);
      link->second->valid = false;
      host.links.erase(link);
    }
    return host.agent->invalidateRemoteMD(peer);
  });
}

Status Fabric::checkRemoteMD(Handle agent, const std::string& peer, const Ranges& ranges) {
  return withHost(agent, [&](Host& host) { return host.agent->checkRemoteMD(peer, ranges); });
}

Status Fabric::genNotif(Handle agent, const std::string& peer, const std::string& message) {
  return withHost(agent, [&](Host& host) {
    const auto link = host.links.find(peer);
    if (link == host.links.end()) return host.agent->notify(peer, message);
    Agent& target = *link->second->target;
    if (wire_.frozen(*host.agent) || wire_.frozen(target)) return kHeld;
    const std::size_t size = target.inbox.size();
    const Status status = host.agent->notify(peer, message);
    return status == kSuccess ? Wire::deliver(*host.agent, target, size) : status;
  });
}

Status Fabric::getNotifs(Handle agent, std::vector<Notif>& notifs) {
  return withHost(agent, [&](Host& host) {
    // Notifications are delivered as they are sent, so leaving a frozen agent alone hides none.
    const Status status = wire_.frozen(*host.agent) ? kSuccess : host.agent->progress();
    if (status == kSuccess) notifs = std::exchange(host.agent->inbox, {});
    return status;
  });
}

}  // namespace stuntrig::transfer
