// Requests and replies, as a chip takes them directly and a child through its mailbox.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "chip/protocol.h"

namespace stuntrig::chip {

using Words = std::vector<std::int64_t>;

// Ends a request with an error.
struct Refusal : std::runtime_error {
  explicit Refusal(Status code, const std::string& text = "")
      : std::runtime_error(text), status(code) {}
  Status status;
};

struct Request {
  static constexpr std::size_t kHeaderWords = 7;
  static constexpr std::size_t kMostWords = kHeaderWords + Limit::buffers + Limit::scalars;

  // A header, then the two lists. It trusts nothing, since a mailbox can be read mid-write.
  Request(const Words& words, std::string bytes) : payload(std::move(bytes)) {
    if (words.size() < kHeaderWords) throw Refusal(Status::badArgument);
    const auto bufferCount = static_cast<std::size_t>(words[5]);
    const auto scalarCount = static_cast<std::size_t>(words[6]);
    if (bufferCount > Limit::buffers || scalarCount > Limit::scalars) {
      throw Refusal(Status::tooLarge);
    }
    if (words.size() != kHeaderWords + bufferCount + scalarCount || words[3] < 0 || words[4] < 0) {
      throw Refusal(Status::badArgument);
    }
    op = Op{words[0]};
    injection = Injection{words[1]};
    id = words[2];
    size = static_cast<std::uint64_t>(words[3]);
    offset = static_cast<std::uint64_t>(words[4]);
    const auto split = words.begin() + kHeaderWords + words[5];
    buffers.assign(words.begin() + kHeaderWords, split);
    scalars.assign(split, words.end());
  }

  Op op;
  Injection injection;
  // A device, a callable, a buffer or a run, as the operation has it.
  std::int64_t id;
  std::uint64_t size;
  std::uint64_t offset;
  Words buffers;
  Words scalars;
  std::string payload;
};

struct Reply {
  Status status = Status::ok;
  // With an error, its `Cause` if a fault caused it.
  std::int64_t value = 0;
  std::string data = {};
  std::string text = {};

  static Reply injected(Status status) { return {status, Cause::injection}; }
  bool failed() const { return status < Status::ok; }
};

// Turns whatever `work` throws into a reply.
template <typename Work>
Reply replyTo(Work work) {
  try {
    return work();
  } catch (const Refusal& refusal) {
    return {refusal.status, 0, "", refusal.what()};
  } catch (const std::bad_alloc&) {
    return {Status::outOfMemory, 0, "", "the host is out of memory"};
  } catch (const std::exception& error) {
    return {Status::device, 0, "", error.what()};
  }
}

}  // namespace stuntrig::chip
