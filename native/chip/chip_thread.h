#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "chip/worker.h"

namespace stuntrig::chip {

// A worker on a thread of its own, which serves requests in order. The thread shares ownership,
// because nobody may wait for it: a driver can hang.
class ChipThread : public std::enable_shared_from_this<ChipThread> {
 public:
  // Called on the worker's thread, once for each request.
  using Listener = std::function<void(Reply reply, const Worker& worker)>;

  ChipThread(Driver driver, Listener listener) : worker_(driver), listener_(std::move(listener)) {}

  void submit(Request request);
  // No more replies are wanted. The listener is not running once this returns.
  void stop();

 private:
  void serve();

  Worker worker_;
  std::mutex mutex_;
  std::condition_variable changed_;
  // Empty once stopped.
  Listener listener_;
  std::deque<Request> queue_;
  bool hasThread_ = false;
};

}  // namespace stuntrig::chip
