#include "chip/chip_thread.h"

#include <thread>

namespace stuntrig::chip {

void ChipThread::submit(Job job) {
  const std::lock_guard lock(mutex_);
  if (!hasThread_) std::thread([self = shared_from_this()] { self->serve(); }).detach();
  hasThread_ = true;
  queue_.push_back(std::move(job));
  changed_.notify_one();
}

void ChipThread::stop() {
  const std::lock_guard lock(mutex_);
  listener_ = nullptr;
  changed_.notify_one();
}

void ChipThread::serve() {
  std::unique_lock lock(mutex_);
  for (;;) {
    // A finalized worker gives up its thread, and borrows one to answer a late call.
    changed_.wait(lock, [&] { return !listener_ || !queue_.empty() || worker_->isFinalized(); });
    if (!listener_ || queue_.empty()) break;
    const Job job = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    Reply reply = job(*worker_);
    lock.lock();
    if (listener_) listener_(std::move(reply), *worker_);
  }
  hasThread_ = false;
  if (listener_) return;
  lock.unlock();
  // A driver may bind its context to the thread that frees it, so JavaScript's must not be that
  // one.
  worker_.reset();
}

}  // namespace stuntrig::chip
