#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "transfer/request.h"

namespace stuntrig::transfer {

// The transfers in flight between agents of this process, released ones included.
//
// Over TCP nothing arrives unless both ends are called. So a transfer lands when this class calls
// them in turn, and is held by leaving its target alone.
class Wire {
 public:
  using Flights = std::vector<std::shared_ptr<Request>>;
  using Filter = std::function<bool(const Request&)>;

  const Flights& flights() const { return flights_; }
  void depart(const std::shared_ptr<Request>& request);

  void holdAll();
  void resumeAll();
  bool wouldHold(const Request& request) const { return holdingAll_ || request.held; }
  // Whether calling `agent` could let through a held transfer other than `except`.
  bool frozen(const Agent& agent, const Request* except = nullptr) const;

  // Waits for the bytes. The request stays `unpolled`, and its notification unsent.
  Status land(Request& request);
  Status landAll(const Filter& matches);
  // Gives up on transfers whose target has stopped.
  void dropAll(const Filter& matches);

  // Call before `link` is invalidated, after which the library says nothing of its transfers.
  void markEnd(Agent& agent, Link& link);

  // Polls a request that is no longer flying to its end, and delivers its notification.
  Status finish(Request& request);
  // Waits until the inbox of `target` is longer than `size`.
  static Status deliver(Agent& sender, Agent& target, std::size_t size);

 private:
  Flights flights_;
  bool holdingAll_ = false;
};

}  // namespace stuntrig::transfer
