#include "chip/worker.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace stuntrig::chip {

Worker::~Worker() {
  // A kernel may still be writing to the buffers.
  while (!abandon()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

Reply Worker::execute(const Request& request) {
  return replyTo([&] { return dispatch(request); });
}

void Worker::init(std::int64_t device) {
  if (phase_ == Phase::initialized) throw Refusal(Status::alreadyInitialized);
  if (phase_ == Phase::finalized) throw Refusal(Status::finalized);
  context_.emplace(driver_, device);
  device_ = device;
  phase_ = Phase::initialized;
}

Reply Worker::probe(std::int64_t device) const {
  const Reply reply = replyTo([&]() -> Reply {
    const std::string sent = "\x5a\xa5\x0f\xf0";
    Context context(driver_, device);
    const Owned memory = context.allocate(sent.size());
    context.write(memory.get(), 0, sent);
    if (context.read(memory.get(), 0, sent.size()) == sent) return {};
    throw Refusal(Status::device, "the device gave back other bytes than it was given");
  });
  if (reply.status == Status::badDevice) return {reply.status, 0, "", "there is no such device"};
  // A card that is merely full has nothing wrong with it.
  return reply.status == Status::outOfMemory ? Reply{} : reply;
}

Reply Worker::dispatch(const Request& request) {
  switch (request.op) {
    case Op::init:
      init(request.id);
      return {};
    case Op::holdRuns:
      holdsRuns_ = request.id != 0;
      if (!holdsRuns_ && run_ && run_->progress == Run::held) start();
      return {};
    case Op::finalize:
      if (!abandon()) return {Status::pending};
      clear();
      phase_ = Phase::finalized;
      return {};
    default:
      if (phase_ != Phase::initialized) return {Status::notInitialized};
  }
  switch (request.op) {
    case Op::register_:
      if (run_) return {Status::runOutstanding};
      addCallable(request);
      return {};
    case Op::unregister:
      if (run_) return {Status::runOutstanding};
      slots_.erase(request.id);
      return {};
    case Op::malloc:
      return malloc(request.size);
    case Op::free:
      free(request.id);
      return {};
    case Op::copyTo:
    case Op::copyFrom:
      return copy(request);
    case Op::run:
      return launch(request);
    case Op::poll:
      return poll(request.id);
    case Op::memoryInUse: {
      std::uint64_t bytes = 0;
      for (const auto& entry : buffers_) bytes += entry.second.size;
      return {Status::ok, static_cast<std::int64_t>(bytes)};
    }
    case Op::reset:
      if (!abandon()) return {Status::pending};
      clear();
      context_.emplace(driver_, device_);
      return {};
    default:
      return {Status::badArgument};
  }
}

Context& Worker::context() {
  if (!context_) throw Refusal(Status::device, "the last reset could not make a new context");
  return *context_;
}

Worker::Buffer& Worker::find(std::int64_t id, std::uint64_t offset, std::uint64_t size) {
  if (id < 1 || id > lastBuffer_) throw Refusal(Status::badHandle);
  const auto found = buffers_.find(id);
  if (found == buffers_.end()) throw Refusal(Status::freed);
  Buffer& buffer = found->second;
  if (offset > buffer.size || size > buffer.size - offset) throw Refusal(Status::outOfRange);
  return buffer;
}

// The payload is the kernel's name, a NUL and its code. `size` is 0 if the callable has no code.
void Worker::addCallable(const Request& request) {
  if (slots_.count(request.id) > 0) throw Refusal(Status::duplicate);
  if (slots_.size() == Limit::slots) throw Refusal(Status::tableFull);
  const std::size_t nameBytes = request.payload.find('\0');
  if (request.size == 0 || nameBytes == std::string::npos) {
    throw Refusal(Status::badCallable,
                  std::string("the callable has no code.") + driver_.table().target);
  }
  if (request.offset > Limit::scalars) throw Refusal(Status::tooLarge);
  const char* name = request.payload.c_str();
  const stuntrig_kernel source{name, name + nameBytes + 1, request.payload.size() - nameBytes - 1,
                               static_cast<std::uint32_t>(request.buffers.size()),
                               static_cast<std::uint32_t>(request.offset)};
  slots_.emplace(request.id, Slot{context().load(source), request.buffers, request.offset});
}

Reply Worker::malloc(std::uint64_t size) {
  if (size == 0) return {Status::badArgument};
  buffers_.emplace(lastBuffer_ + 1, Buffer{context().allocate(size), size});
  return {Status::ok, ++lastBuffer_};
}

void Worker::free(std::int64_t id) {
  find(id);
  if (run_) {
    const Words& used = run_->request.buffers;
    if (std::find(used.begin(), used.end(), id) != used.end()) throw Refusal(Status::inUse);
  }
  buffers_.erase(id);
}

Reply Worker::copy(const Request& request) {
  const bool isWrite = request.op == Op::copyTo;
  const std::uint64_t size = isWrite ? request.payload.size() : request.size;
  void* memory = find(request.id, request.offset, size).memory.get();
  if (!settle()) return {Status::pending};
  if (!isWrite) return {Status::ok, 0, context().read(memory, request.offset, size)};
  context().write(memory, request.offset, request.payload);
  return {};
}

Reply Worker::launch(const Request& request) {
  if (!settle()) return {Status::pending};
  if (poisoned_) return {Status::poisoned};
  const auto found = slots_.find(request.id);
  if (found == slots_.end()) return {Status::unknownCallable};
  const Slot& slot = found->second;
  if (request.buffers.size() != slot.bytesPerItem.size() ||
      request.scalars.size() != slot.scalarCount || request.size == 0) {
    return {Status::badArgument};
  }
  for (std::size_t at = 0; at < request.buffers.size(); ++at) {
    std::uint64_t bytes;
    if (__builtin_mul_overflow(request.size, slot.bytesPerItem[at], &bytes)) bytes = UINT64_MAX;
    find(request.buffers[at], 0, bytes);
  }
  run_ = Run{request, Run::held};
  ++lastRun_;
  if (!holdsRuns_) start();
  return {Status::ok, lastRun_};
}

void Worker::start() {
  const Request& request = run_->request;
  if (request.injection == Injection::fails) return fail(Reply::injected(Status::runFailed));
  std::vector<void*> memories;
  for (const std::int64_t id : request.buffers) memories.push_back(find(id).memory.get());
  const stuntrig_launch args{memories.data(), request.scalars.data(),
                             static_cast<std::uint32_t>(memories.size()),
                             static_cast<std::uint32_t>(request.scalars.size()), request.size};
  try {
    context().launch(slots_.at(request.id).kernel.get(), args);
    run_->progress = Run::started;
  } catch (const Refusal& refusal) {
    fail({Status::runFailed, 0, "", refusal.what()});
  }
}

void Worker::fail(Reply reply) {
  failedRuns_.emplace(lastRun_, std::move(reply));
  poisoned_ = true;
  run_->progress = Run::ended;
}

Reply Worker::poll(std::int64_t run) {
  if (run < 1 || run > lastRun_) return {Status::badHandle};
  if (run == lastRun_ && !settle()) return {Status::pending};
  const auto failed = failedRuns_.find(run);
  return failed == failedRuns_.end() ? Reply{} : failed->second;
}

bool Worker::settle() {
  if (!run_) return true;
  try {
    if (run_->progress == Run::held) return false;
    if (run_->progress == Run::started && context().isRunning()) return false;
  } catch (const Refusal& refusal) {
    fail({Status::runFailed, 0, "", refusal.what()});
  }
  run_.reset();
  return true;
}

bool Worker::abandon() {
  if (run_ && run_->progress == Run::held) fail(Reply::injected(Status::runFailed));
  return settle();
}

void Worker::clear() {
  slots_.clear();
  buffers_.clear();
  context_.reset();
  poisoned_ = holdsRuns_ = false;
}

}  // namespace stuntrig::chip
