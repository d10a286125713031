#pragma once

#include <map>
#include <optional>

#include "chip/driver.h"
#include "chip/messages.h"

namespace stuntrig::chip {

// One worker: fresh, then initialized, then finalized. It has at most one run on its device, and
// hands its driver nothing that it has not checked. Use it from one thread at a time.
class Worker {
 public:
  explicit Worker(Driver driver) : driver_(driver) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  // Never waits for a run: `pending` means that nothing was done, because the device is busy.
  Reply execute(const Request& request);
  void init(std::int64_t device);
  Reply poll(std::int64_t run);
  // Copies a few bytes to the device and back, in a context of its own, to see whether it works.
  Reply probe(std::int64_t device) const;

  bool isPoisoned() const { return poisoned_; }
  bool holdsRun() const { return run_ && run_->progress == Run::held; }
  bool isFinalized() const { return phase_ == Phase::finalized; }

 private:
  enum class Phase { fresh, initialized, finalized };

  struct Buffer {
    Owned memory;
    std::uint64_t size;
  };

  struct Slot {
    Owned kernel;
    Words bytesPerItem;
    std::uint64_t scalarCount;
  };

  // It is outstanding until a call has seen it end.
  struct Run {
    Request request;
    enum { held, started, ended } progress;
  };

  Reply dispatch(const Request& request);
  void addCallable(const Request& request);
  Reply malloc(std::uint64_t size);
  void free(std::int64_t id);
  Reply copy(const Request& request);
  Reply launch(const Request& request);
  void start();
  void fail(Reply reply);
  // Whether the device is idle.
  bool settle();
  // As `settle`, but a held run never starts.
  bool abandon();
  void clear();

  Context& context();
  Buffer& find(std::int64_t id, std::uint64_t offset = 0, std::uint64_t size = 0);

  Driver driver_;
  Phase phase_ = Phase::fresh;
  std::int64_t device_ = -1;
  bool poisoned_ = false;
  bool holdsRuns_ = false;
  // Declared before what it owns, so that it is destroyed last.
  std::optional<Context> context_;
  std::map<std::int64_t, Buffer> buffers_;
  std::map<std::int64_t, Slot> slots_;
  std::int64_t lastBuffer_ = 0;
  std::int64_t lastRun_ = 0;
  std::optional<Run> run_;
  std::map<std::int64_t, Reply> failedRuns_;
};

}  // namespace stuntrig::chip
