#include "transfer/wire.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <initializer_list>
#include <thread>

namespace stuntrig::transfer {
namespace {

constexpr auto kPatience = std::chrono::seconds(30);
// UCX accepts connections on a thread of its own, which needs a turn on a busy machine.
constexpr std::size_t kRoundsBeforeSleeping = 256;
constexpr auto kSleep = std::chrono::microseconds(100);
// A round moves all that a loopback socket will take, which is never less than this.
constexpr std::size_t kBytesPerRound = 4096;
constexpr std::size_t kRoundsToAcknowledge = 8;

template <typename Done>
Status pump(std::initializer_list<Agent*> agents, Done done) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  for (std::size_t round = 0; !done(); ++round) {
    if (round >= kRoundsBeforeSleeping) {
      if (std::chrono::steady_clock::now() > deadline) return kTimedOut;
      std::this_thread::sleep_for(kSleep);
    }
    for (Agent* agent : agents) agent->progress();
  }
  return kSuccess;
}

// Asking for a status runs the request's own agent, so only the target needs a call of its own.
Status pollToEnd(Agent& agent, void* request, Agent& target) {
  target.progress();
  return pump({&target}, [&] { return agent.status(request) != kInProgress; });
}

// Every request ends in a flush of its connection, so an empty one completes after all before it.
Status landByFence(const Request& request) {
  Agent& agent = *request.agent;
  void* fence = nullptr;
  Range from = request.local.front();
  Range to = request.remote.front();
  from.len = to.len = 0;
  const Status created =
      agent.createRequest(Operation::kWrite, {from}, {to}, request.target().name, {}, {}, fence);
  if (created != kSuccess) return created;
  const Status waited =
      agent.post(fence) == kInProgress ? pollToEnd(agent, fence, request.target()) : kSuccess;
  agent.releaseRequest(fence);
  return waited;
}

// The marker follows the transfer down one socket. Only a read's data can still be on its way back.
Status landByMarker(const Request& request) {
  Agent& target = request.target();
  const Status waited = pump({request.agent.get(), &target},
                             [&] { return target.markersSeen >= request.link->lastMarker; });
  std::size_t rounds = kRoundsToAcknowledge;
  for (const Range& range : request.local) rounds += 1 + range.len / kBytesPerRound;
  while (rounds-- > 0) {
    target.progress();
    request.agent->progress();
  }
  return waited;
}

Status awaitBytes(const Request& request) {
  if (request.isToFile()) return pollToEnd(*request.agent, request.raw, *request.agent);
  if (!request.link->valid) return landByMarker(request);
  // Polling the request itself spares the fence's round trip, but would send its notification
  // early.
  if (!request.raw || request.notifies) return landByFence(request);
  return pollToEnd(*request.agent, request.raw, request.target());
}

}  // namespace

void Wire::depart(const std::shared_ptr<Request>& request) {
  request->flying = true;
  request->held = wouldHold(*request);
  flights_.push_back(request);
}

void Wire::holdAll() {
  holdingAll_ = true;
  for (const auto& flight : flights_) flight->held = true;
}

void Wire::resumeAll() {
  holdingAll_ = false;
  for (const auto& flight : flights_) flight->held = false;
}

bool Wire::frozen(const Agent& agent, const Request* except) const {
  return std::any_of(flights_.begin(), flights_.end(), [&](const auto& flight) {
    return flight->held && flight.get() != except && &flight->target() == &agent;
  });
}

Status Wire::land(Request& request) {
  const Status status = awaitBytes(request);
  dropAll([&](const Request& flight) { return &flight == &request; });
  return status;
}

Status Wire::landAll(const Filter& matches) {
  Status result = kSuccess;
  for (const auto& flight : Flights(flights_)) {
    if (!matches(*flight)) continue;
    if (const Status status = land(*flight); status != kSuccess) result = status;
  }
  return result;
}

void Wire::dropAll(const Filter& matches) {
  const auto ends = [&](const std::shared_ptr<Request>& flight) {
    if (!matches(*flight)) return false;
    flight->flying = flight->held = false;
    return true;
  };
  flights_.erase(std::remove_if(flights_.begin(), flights_.end(), ends), flights_.end());
}

void Wire::markEnd(Agent& agent, Link& link) {
  const bool busy = std::any_of(flights_.begin(), flights_.end(),
                                [&](const auto& flight) { return flight->link.get() == &link; });
  if (busy && agent.sendMarker(link.target->name) == kSuccess) {
    link.lastMarker = ++link.target->markersDue;
  }
}

Status Wire::finish(Request& request) {
  Agent& agent = *request.agent;
  Agent& target = request.target();
  if (!request.unpolled || !request.link->valid) return kSuccess;
  if (frozen(agent) || (request.notifies && frozen(target))) return kHeld;

  const std::size_t size = target.inbox.size();
  Status status = kInProgress;
  const Status waited = pump({frozen(target) ? &agent : &target}, [&] {
    status = agent.status(request.raw);
    return status != kInProgress;
  });
  if (waited != kSuccess) return waited;
  request.unpolled = false;
  return status == kSuccess && request.notifies ? deliver(agent, target, size) : kSuccess;
}

Status Wire::deliver(Agent& sender, Agent& target, std::size_t size) {
  return pump({&sender, &target}, [&] { return !target.running() || target.inbox.size() > size; });
}

}  // namespace stuntrig::transfer
