// The memory that a parent and its child share. Both are built together, so it needs no version.
#pragma once

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <memory>
#include <system_error>

#include "chip/messages.h"

namespace stuntrig::chip {

// Where a child finds the mailbox, and a pipe that ends when its parent does.
constexpr int kMailboxDescriptor = 3;
constexpr int kLifelineDescriptor = 4;
constexpr std::int32_t kNone = -1;

// A bounded array. A reader that races a writer gets nonsense, but never more than the capacity.
template <typename Container, std::size_t Capacity>
class Field {
 public:
  void store(const Container& from) {
    const std::size_t count = std::min(from.size(), Capacity);
    std::copy_n(from.begin(), count, items_);
    count_ = count;
  }
  Container load() const { return Container(items_, items_ + std::min(count_.load(), Capacity)); }

 private:
  std::atomic<std::size_t> count_{0};
  typename Container::value_type items_[Capacity];
};

struct Mailbox {
  // The protocol's words. Sequential consistency gives the acquire and release that it needs.
  std::atomic<State> state{State::IDLE};
  std::atomic<std::int32_t> shutdown{0};
  std::atomic<Status> error{Status::ok};

  // For tests.
  std::atomic<std::int32_t> holds{0};
  std::atomic<std::int32_t> heldAt{kNone};
  std::atomic<std::int32_t> erasedBy{kNone};

  // An idle child sleeps until a store rings, where a runtime's own child would spin.
  std::atomic<std::uint32_t> doorbell{1};
  std::atomic<std::uint32_t> asleepAt{0};

  Field<Words, Request::kMostWords> command;
  Field<std::string, Limit::mailboxBytes> payload;
  std::atomic<std::int64_t> value{0};
  Field<std::string, Limit::mailboxBytes> data;
  Field<std::string, 2048> text;

  void storeState(State next) {
    // A plain store to the protocol. The old value only tells a test what was overwritten.
    if (state.exchange(next) == State::SHUTDOWN && next != State::SHUTDOWN) {
      erasedBy = static_cast<std::int32_t>(next);
    }
  }

  void storeReply(const Reply& reply) {
    value = reply.value;
    data.store(reply.data);
    text.store(reply.text);
    error = reply.status;
  }

  Reply loadReply() const { return {error, value, data.load(), text.load()}; }

  void ring() {
    ++doorbell;
    syscall(SYS_futex, &doorbell, FUTEX_WAKE, 1, nullptr, nullptr, 0);
  }

  // Returns at once if it has rung since `doorbell` was `rung`.
  void sleep(std::uint32_t rung) {
    asleepAt = rung;
    syscall(SYS_futex, &doorbell, FUTEX_WAIT, rung, nullptr, nullptr, 0);
  }
};

static_assert(std::atomic<std::int64_t>::is_always_lock_free, "a lock would not be shared");

struct Unmap {
  void operator()(Mailbox* mailbox) const { munmap(mailbox, sizeof(Mailbox)); }
};
using MappedMailbox = std::unique_ptr<Mailbox, Unmap>;

inline MappedMailbox mapMailbox(int descriptor) {
  void* memory = mmap(nullptr, sizeof(Mailbox), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  return MappedMailbox(static_cast<Mailbox*>(memory));
}

}  // namespace stuntrig::chip
