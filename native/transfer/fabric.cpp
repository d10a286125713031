// Agents, memory, metadata and notifications. Requests are in fabric_requests.cpp.
#include "transfer/fabric.h"

#include <string_view>
#include <utility>

namespace stuntrig::transfer {
namespace {

constexpr std::string_view kMetadataHeader = "nixlSerDes";

bool contains(const Ranges& ranges, const Range& range) {
  return std::find(ranges.begin(), ranges.end(), range) != ranges.end();
}

bool hasDuplicate(Ranges ranges) {
  std::sort(ranges.begin(), ranges.end(), [](const Range& a, const Range& b) {
    return std::pair(a.addr, a.len) < std::pair(b.addr, b.len);
  });
  return std::adjacent_find(ranges.begin(), ranges.end()) != ranges.end();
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
  authors_.clear();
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
  host.agent = std::make_shared<Agent>(nixl_, vram_, name);
  host.links = {{name, std::make_shared<Link>(Link{host.agent})}};
  return host.agent->start();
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

Handle Fabric::createAgent(const std::string& name) {
  auto host = std::make_shared<Host>();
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
  for (const std::string& plugin : host.plugins) {
    if (status == kSuccess) status = host.agent->createBackend(plugin);
  }
  if (status != kSuccess || host.registered.empty()) return status;
  return host.agent->registerMem(host.registered);
}

Status Fabric::createBackend(Handle agent, const std::string& plugin) {
  return withHost(agent, [&](Host& host) {
    const Status status = host.agent->createBackend(plugin);
    if (status == kSuccess) host.plugins.push_back(plugin);
    return status;
  });
}

// The newest one, since a detached buffer's address may have been given to another.
const Buffer* Fabric::bufferOf(const Range& range) const {
  const auto found = std::find_if(buffers_.rbegin(), buffers_.rend(),
                                  [&](const auto& buffer) { return buffer->range.covers(range); });
  return found == buffers_.rend() ? nullptr : found->get();
}

Status Fabric::registerMem(Handle agent, Buffers buffers) {
  return withHost(agent, [&](Host& host) {
    Ranges ranges;
    for (const auto& buffer : buffers) {
      if (buffer->range.len == 0 || !buffer->intact()) return kDetached;
      ranges.push_back(buffer->range);
    }
    const Status status = host.agent->registerMem(ranges);
    if (status != kSuccess) return status;
    host.registered.insert(host.registered.end(), ranges.begin(), ranges.end());
    for (auto& buffer : buffers) {
      const Buffer* kept = bufferOf(buffer->range);
      if (!kept || !kept->intact()) buffers_.push_back(std::move(buffer));
    }
    return kSuccess;
  });
}

Status Fabric::deregisterMem(Handle agent, const Ranges& ranges) {
  return withHost(agent, [&](Host& host) {
    if (hasDuplicate(ranges)) return kUnsafe;
    Ranges known;
    std::copy_if(ranges.begin(), ranges.end(), std::back_inserter(known),
                 [&](const Range& range) { return contains(host.registered, range); });
    const auto affected = [&](const Request& request) {
      return request.agent == host.agent &&
             std::any_of(known.begin(), known.end(),
                         [&](const Range& r) { return request.uses(r); });
    };
    for (const auto& [handle, request] : requests_) {
      if (affected(*request)) return kUnsafe;
    }
    if (const Status landed = wire_.landAll(affected); landed != kSuccess) return landed;

    // Even a list that fails has by then removed its known ranges from the agent's view of itself.
    for (const auto& [handle, dlist] : dlists_) {
      if (dlist->agent != host.agent || (dlist->link && dlist->link->target != host.agent))
        continue;
      for (const Range& range : known) dlist->deregistered |= coversAny(range, dlist->ranges);
    }
    const Status status = host.agent->deregisterMem(ranges);
    if (status != kSuccess) return status;
    for (const Range& range : known) {
      host.registered.erase(std::find(host.registered.begin(), host.registered.end(), range));
    }
    return kSuccess;
  });
}

Status Fabric::getLocalMD(Handle agent, std::string& metadata) {
  return withHost(agent, [&](Host& host) {
    const Status status = host.agent->getLocalMD(metadata);
    if (status == kSuccess) authors_[metadata] = host.agent;
    return status;
  });
}

Status Fabric::loadRemoteMD(Handle agent, const std::string& metadata, std::string& peer) {
  return withHost(agent, [&](Host& host) {
    const auto author = authors_.find(metadata);
    if (author == authors_.end()) {
      // NIXL trusts the addresses in whatever it can parse, so altered metadata must not reach it.
      if (metadata.rfind(kMetadataHeader, 0) == 0) return kBackend;
      const Status status = host.agent->loadRemoteMD(metadata, peer);
      return status == kSuccess ? kBackend : status;
    }
    // Some versions drop a dead peer's metadata by themselves.
    const std::string& name = author->second->name;
    const auto old = host.links.find(name);
    if (old != host.links.end() && name != host.agent->name &&
        host.agent->checkRemoteMD(name, {}) != kSuccess) {
      old->second->valid = false;
      host.links.erase(old);
    }
    const Status status = host.agent->loadRemoteMD(metadata, peer);
    if (status == kSuccess) host.links.emplace(peer, std::make_shared<Link>(Link{author->second}));
    return status;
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
