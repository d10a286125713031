// Prepared lists, requests, and the controls that act on a request.
#include <utility>

#include "transfer/fabric.h"

namespace stuntrig::transfer {
namespace {

// The library has accepted the indices by the time this runs.
Ranges pick(const Ranges& ranges, const std::vector<int>& indices) {
  Ranges picked;
  for (const int index : indices) picked.push_back(ranges.at(static_cast<std::size_t>(index)));
  return picked;
}

Status setFlag(const std::shared_ptr<Request>& request, bool Request::*flag) {
  if (!request) return kBadHandle;
  (*request).*flag = true;
  return kSuccess;
}

}  // namespace

template <typename Action>
Status Fabric::withRequest(Handle agent, Handle handle, Action action) {
  const auto request = requests_.find(handle);
  if (!request || request->owner != agent) return kBadHandle;
  if (!memoryIntact()) return kDetached;
  return request->agent->running() ? action(request) : kAgentDead;
}

Handle Fabric::prepXferDlist(Handle agent, const std::string& peer, Ranges ranges,
                             const Plugins& named) {
  return withHost(agent, named, [&](Host& host) -> Handle {
    auto dlist = std::make_shared<Dlist>();
    const Status status = host.agent->prepDlist(peer, ranges, named, dlist->raw);
    if (status != kSuccess) return status;
    dlist->owner = agent;
    dlist->agent = host.agent;
    if (!peer.empty()) dlist->link = host.links.at(peer);
    dlist->ranges = std::move(ranges);
    return dlists_.add(std::move(dlist));
  });
}

Status Fabric::releaseDlist(Handle agent, Handle handle) {
  const auto dlist = dlists_.find(handle);
  if (!dlist || dlist->owner != agent) return kBadHandle;
  dlists_.erase(handle);
  return dlist->agent->running() ? dlist->agent->releaseDlist(dlist->raw) : kSuccess;
}

Handle Fabric::adopt(std::shared_ptr<Request> request) {
  for (const Ranges* side : {&request->local, &request->remote}) {
    const Buffer* last = nullptr;
    for (const Range& range : *side) {
      // Device memory is freed only when the fabric closes.
      if (range.type != kDram) break;
      if (last && last->range.covers(range)) continue;
      last = bufferOf(range);
      if (!last) {
        request->agent->releaseRequest(request->raw);
        return kUnsafe;
      }
      request->buffers.insert(last);
    }
  }
  return request->handle = requests_.add(request);
}

Handle Fabric::createXferReq(Handle agent, Operation operation, Ranges local, Ranges remote,
                             const std::string& peer, Message notif, const Plugins& named) {
  return withHost(agent, named, [&](Host& host) -> Handle {
    void* raw = nullptr;
    const Status status =
        host.agent->createRequest(operation, local, remote, peer, notif, named, raw);
    if (status != kSuccess) return status;
    return adopt(std::make_shared<Request>(Request{0,
                                                   agent,
                                                   host.agent,
                                                   host.links.at(peer),
                                                   std::move(local),
                                                   std::move(remote),
                                                   {},
                                                   std::move(notif),
                                                   raw}));
  });
}

Handle Fabric::makeXferReq(Handle agent, Operation operation, Handle localSide,
                           const std::vector<int>& localIndices, Handle remoteSide,
                           const std::vector<int>& remoteIndices, Message notif,
                           const Plugins& named) {
  return withHost(agent, named, [&](Host& host) -> Handle {
    const auto local = dlists_.find(localSide);
    const auto remote = dlists_.find(remoteSide);
    for (const auto& side : {local, remote}) {
      if (!side || side->owner != agent) return kBadHandle;
      if (side->agent != host.agent) return kAgentDead;
      if (side->deregistered) return kUnsafe;
      // Before 1.5, NIXL would take a list from before a reload and use its freed keys.
      if (side->link && !side->link->valid && host.links.count(side->link->target->name) > 0) {
        return kNotFound;
      }
    }
    void* raw = nullptr;
    const Status status = host.agent->makeRequest(operation, local->raw, localIndices, remote->raw,
                                                  remoteIndices, notif, named, raw);
    if (status != kSuccess) return status;
    return adopt(std::make_shared<Request>(Request{0,
                                                   agent,
                                                   host.agent,
                                                   remote->link,
                                                   pick(local->ranges, localIndices),
                                                   pick(remote->ranges, remoteIndices),
                                                   {},
                                                   std::move(notif),
                                                   raw}));
  });
}

// Posting, polling and releasing all make NIXL look at the transfer, and send the notification of
// one that has landed. Doing that first, and to the end, gives each call one outcome.
Status Fabric::catchUp(Request& request) {
  if (!request.flying) return wire_.finish(request);
  return wire_.frozen(*request.agent) ? kHeld : kSuccess;
}

Status Fabric::postXferReq(Handle agent, Handle handle, const Message& given) {
  return withRequest(agent, handle, [&](const std::shared_ptr<Request>& request) {
    Agent& initiator = *request->agent;
    Agent& target = request->target();
    const bool reloaded = hosts_.find(agent)->links.count(target.name) > 0;
    if (!request->link->valid && reloaded) return kNotFound;
    if (!request->intact()) return kDetached;
    if (const Status status = catchUp(*request); status != kSuccess) return status;
    const bool needsTarget = !request->flying && !wire_.wouldHold(*request);
    if (wire_.frozen(initiator) || (needsTarget && wire_.frozen(target))) return kHeld;

    // The kernel moves a file's bytes as early as the post.
    if (request->isToFile() && wire_.wouldHold(*request)) return kHeld;

    const std::size_t size = target.inbox.size();
    const Message wanted = given ? given : request->notif;
    const Message notif = request->muted ? std::nullopt : wanted;
    const bool replaces = given || request->muted || request->stripped;
    const Status status =
        replaces ? initiator.post(request->raw, notif) : initiator.post(request->raw);
    if (status < 0) return status;
    request->notif = wanted;
    request->stripped = std::exchange(request->muted, false);
    request->notifies = notif.has_value();
    request->stuck = false;
    request->unpolled = status == kInProgress;
    if (!request->unpolled) return notif ? Wire::deliver(initiator, target, size) : kSuccess;
    // A transfer to self goes through a socket too, and only mostly ends within the library's post.
    if (&target == &initiator && !request->isToFile()) return wire_.finish(*request);
    if (!request->flying && target.running()) wire_.depart(request);
    return status;
  });
}

Status Fabric::getXferStatus(Handle agent, Handle handle) {
  return withRequest(agent, handle, [&](const std::shared_ptr<Request>& request) {
    if (request->stuck) return kBackend;
    // The library is not asked, since landing one transfer may have let the next one's bytes
    // through.
    if (inLockstep_ && request->flying && request->link->valid) return kInProgress;
    if (request->flying && !request->held) {
      if (const Status status = wire_.land(*request); status != kSuccess) return status;
    }
    if (const Status status = catchUp(*request); status != kSuccess) return status;
    const Status status = request->agent->status(request->raw);
    return status == kSuccess && request->isForgotten() ? kNotFound : status;
  });
}

Status Fabric::getXferTelemetry(Handle agent, Handle handle, Telemetry& telemetry) {
  return withRequest(agent, handle, [&](const std::shared_ptr<Request>& request) {
    const Status status = request->agent->telemetry(request->raw, telemetry);
    if (request->stuck && status != kNoTelemetry) return kBackend;
    return status == kSuccess && request->isForgotten() ? kNotFound : status;
  });
}

Status Fabric::queryXferBackend(Handle agent, Handle handle, std::string& plugin) {
  return withRequest(agent, handle, [&](const std::shared_ptr<Request>& request) {
    plugin = request->agent->pluginOf(request->raw);
    return kSuccess;
  });
}

Status Fabric::releaseXferReq(Handle agent, Handle handle) {
  const Status status = withRequest(agent, handle, [&](const std::shared_ptr<Request>& request) {
    // The POSIX plugin would free the request, and call it back when its bytes have moved.
    if (request->flying && request->isToFile()) {
      const Status landed = request->held ? kHeld : wire_.land(*request);
      if (landed != kSuccess) return landed;
    }
    const Status caughtUp = catchUp(*request);
    return caughtUp == kSuccess ? request->agent->releaseRequest(request->raw) : caughtUp;
  });
  // A dead agent's request went with it, so only the handle is left to release.
  if (status != kSuccess && status != kAgentDead && status != kDetached) return status;
  requests_.erase(handle);
  return kSuccess;
}

std::vector<Handle> Fabric::inFlight(bool includeHeld) const {
  std::vector<Handle> handles;
  for (const auto& flight : wire_.flights()) {
    if (includeHeld || !flight->held) handles.push_back(flight->handle);
  }
  return handles;
}

std::shared_ptr<Request> Fabric::findFlight(Handle handle) const {
  for (const auto& flight : wire_.flights()) {
    if (flight->handle == handle) return flight;
  }
  return nullptr;
}

void Fabric::resume() {
  wire_.resumeAll();
  for (const auto& [handle, request] : requests_) request->held = false;
}

Status Fabric::hold(Handle handle) {
  const auto flight = findFlight(handle);
  return setFlag(flight ? flight : requests_.find(handle), &Request::held);
}

Status Fabric::loseNotif(Handle handle) { return setFlag(requests_.find(handle), &Request::muted); }

Status Fabric::stickStatus(Handle handle) {
  return setFlag(requests_.find(handle), &Request::stuck);
}

Status Fabric::land(Handle handle) {
  if (!memoryIntact()) return kDetached;
  const auto flight = findFlight(handle);
  if (!flight) return kBadHandle;
  if (flight->held &&
      (wire_.frozen(*flight->agent) || wire_.frozen(flight->target(), flight.get()))) {
    return kHeld;
  }
  return wire_.land(*flight);
}

}  // namespace stuntrig::transfer
