#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <set>
#include <vector>

#include "common/handle_table.h"
#include "transfer/agent.h"

namespace stuntrig::transfer {

// What one agent knows of another, from the load of its metadata until that is invalidated.
struct Link {
  std::shared_ptr<Agent> target;
  bool valid = true;
  // Once invalid: the target's `markersSeen` when all that was sent over it has arrived.
  std::size_t lastMarker = 0;
  std::set<Range> ranges = {};  // all that the loaded metadata has listed
};

struct Dlist {
  Handle owner = 0;
  std::shared_ptr<Agent> agent;
  std::shared_ptr<Link> link;  // null for the local side
  Ranges ranges;
  void* raw = nullptr;
  bool deregistered = false;
};

struct Request {
  Handle handle = 0;
  Handle owner = 0;
  std::shared_ptr<Agent> agent;
  std::shared_ptr<Link> link;
  Ranges local;
  Ranges remote;
  std::set<const Buffer*> buffers;
  Message notif;
  void* raw = nullptr;

  bool flying = false;    // posted, and its bytes are not known to have arrived
  bool unpolled = false;  // the library's last word on it was "in progress"
  bool notifies = false;  // the current post carries `notif`
  bool held = false;
  bool muted = false;     // the next post is to go without `notif`
  bool stripped = false;  // the library's copy of `notif` was removed
  bool stuck = false;

  bool isToFile() const { return remote.front().type == kFile; }
  // NIXL forgets a transfer whose peer is invalidated before its end is seen. Here only the wire
  // has seen it, which the caller's results must not show.
  bool isForgotten() const { return unpolled && !link->valid; }
  Agent& target() const { return *link->target; }
  bool intact() const {
    return std::all_of(buffers.begin(), buffers.end(), [](const Buffer* b) { return b->intact(); });
  }
  // Whether it refers to one of those registrations of its own agent.
  bool uses(const Coverage& registrations) const {
    return registrations.coversAny(local) ||
           (link->target == agent && registrations.coversAny(remote));
  }
};

}  // namespace stuntrig::transfer
