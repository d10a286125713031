#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "chip/worker.h"

namespace stuntrig::chip {

// A worker on a thread of its own, which does its jobs in order. The thread shares ownership,
// because nobody may wait for it: a driver can hang.
class ChipThread : public std::enable_shared_from_this<ChipThread> {
 public:
  // Called on the worker's thread, once for each job.
  using Listener = std::function<void(Reply reply, const Worker& worker)>;

  using Job = std::function<Reply(Worker& worker)>;

  ChipThread(Driver driver, Listener listener)
      : worker_(std::in_place, driver), listener_(std::move(listener)) {}

  void submit(Job job);
  // No more replies are wanted. The listener is not running once this returns.
  void stop();

 private:
  void serve();

  // Empty once its thread has been stopped.
  std::optional<Worker> worker_;
  std::mutex mutex_;
  std::condition_variable changed_;
  // Empty once stopped.
  Listener listener_;
  std::deque<Job> queue_;
  bool hasThread_ = false;
};

}  // namespace stuntrig::chip
