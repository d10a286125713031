// The caller's buffers, and their registrations.
#include <algorithm>
#include <iterator>
#include <utility>

#include "transfer/fabric.h"

namespace stuntrig::transfer {
namespace {

bool hasDuplicate(Ranges ranges) {
  std::sort(ranges.begin(), ranges.end());
  return std::adjacent_find(ranges.begin(), ranges.end()) != ranges.end();
}

bool isNamed(const Plugins& named, const std::string& plugin) {
  return named.empty() || std::find(named.begin(), named.end(), plugin) != named.end();
}

}  // namespace

// An intact one if there is any, since a detached buffer's address may have been given to another.
const Buffer* Fabric::bufferOf(const Range& range) const {
  const Buffer* found = nullptr;
  for (auto at = buffers_.upper_bound(range.addr); at != buffers_.begin();) {
    const Buffer& buffer = *(--at)->second;
    if (!buffer.range.covers(range)) continue;
    if (buffer.intact()) return &buffer;
    found = &buffer;
  }
  return found;
}

void Fabric::pin(std::unique_ptr<Buffer> buffer) {
  const Buffer* kept = bufferOf(buffer->range);
  const std::uintptr_t addr = buffer->range.addr;
  if (!kept || !kept->intact()) buffers_.emplace(addr, std::move(buffer));
}

// NIXL would take any address, and a transfer would then touch it.
Status Fabric::checkOwned(const Range& range) const {
  if (range.type == kFile) return kSuccess;
  if (range.type == kVram) return vram_.deviceOf(range) ? kSuccess : kUnsafe;
  const Buffer* buffer = bufferOf(range);
  if (!buffer) return kUnsafe;
  return range.len > 0 && buffer->intact() ? kSuccess : kDetached;
}

Status Fabric::registerMem(Handle agent, const Ranges& ranges, const Plugins& named) {
  return withHost(agent, named, [&](Host& host) {
    for (const Range& range : ranges) {
      if (const Status status = checkOwned(range); status != kSuccess) return status;
    }
    const Status status = host.agent->registerMem(ranges, named);
    if (status != kSuccess) return status;
    for (auto& [plugin, backend] : host.backends) {
      const auto& types = backend.memTypes;
      if (isNamed(named, plugin) && std::count(types.begin(), types.end(), ranges.front().type)) {
        backend.registered.insert(ranges.begin(), ranges.end());
      }
    }
    return kSuccess;
  });
}

Status Fabric::deregisterMem(Handle agent, const Ranges& ranges, const Plugins& named) {
  return withHost(agent, named, [&](Host& host) {
    const auto isKnown = [&](const Range& range) {
      return std::any_of(host.backends.begin(), host.backends.end(), [&](const auto& entry) {
        return isNamed(named, entry.first) && entry.second.registered.count(range) > 0;
      });
    };
    Ranges listed;
    std::copy_if(ranges.begin(), ranges.end(), std::back_inserter(listed), isKnown);
    if (hasDuplicate(listed)) return kUnsafe;
    const Coverage known(std::move(listed));
    const auto affected = [&](const Request& request) {
      return request.agent == host.agent && request.uses(known);
    };
    for (const auto& [handle, request] : requests_) {
      if (affected(*request)) return kUnsafe;
    }
    if (const Status landed = wire_.landAll(affected); landed != kSuccess) return landed;

    // Even a list that fails has by then removed its known ranges from the agent's view of itself.
    for (const auto& [handle, dlist] : dlists_) {
      if (dlist->agent != host.agent || (dlist->link && dlist->link->target != host.agent))
        continue;
      dlist->deregistered |= known.coversAny(dlist->ranges);
    }
    // Each plugin drops the whole list or none of it, whatever the others do.
    for (auto& [plugin, backend] : host.backends) {
      auto& registered = backend.registered;
      const auto has = [&](const Range& range) { return registered.count(range) > 0; };
      if (!isNamed(named, plugin) || !std::all_of(ranges.begin(), ranges.end(), has)) continue;
      for (const Range& range : ranges) registered.erase(registered.find(range));
    }
    return host.agent->deregisterMem(ranges, named);
  });
}

}  // namespace stuntrig::transfer
