#include "chip/driver.h"

#include <map>
#include <mutex>

#include "chip/messages.h"
#include "common/shared_library.h"

namespace stuntrig::chip {
namespace {

// Calls a function of the driver's, whose last parameter is its error.
template <typename Function, typename... Args>
stuntrig_status call(Function function, Args... args) {
  stuntrig_error error;
  error.text[0] = '\0';
  const stuntrig_status status = function(args..., &error);
  if (status == STUNTRIG_OK || status == STUNTRIG_RUNNING) return status;
  error.text[sizeof error.text - 1] = '\0';
  throw Refusal(status == STUNTRIG_OUT_OF_MEMORY ? Status::outOfMemory
                : status == STUNTRIG_BAD_CODE    ? Status::badCallable
                                                 : Status::device,
                error.text);
}

bool isComplete(const stuntrig_driver* d) {
  return d && d->name && d->target && d->count_devices && d->describe && d->open && d->close &&
         d->allocate && d->release && d->write && d->read && d->load && d->unload && d->launch &&
         d->query;
}

// A driver that has found devices is not asked again: after a kernel's fault, even that may fail.
std::int32_t countDevices(const stuntrig_driver* table) {
  static std::mutex mutex;
  // Never destroyed, since a worker thread may still be running while the process exits.
  static auto& counts = *new std::map<const stuntrig_driver*, std::int32_t>;
  const std::lock_guard<std::mutex> lock(mutex);
  if (counts[table] > 0) return counts[table];
  std::int32_t count = 0;
  call(table->count_devices, &count);
  return counts[table] = count;
}

}  // namespace

Driver::Driver(const std::string& path) {
  const SharedLibrary library(path);
  const stuntrig_driver* (*entry)() = library.symbol("stuntrig_driver_v1");
  identify_ = library.optionalSymbol("stuntrig_identify_v1");
  table_ = entry();
  if (!isComplete(table_)) throw std::runtime_error(path + " leaves a member of its driver NULL");
  deviceCount_ = countDevices(table_);
}

std::int32_t Driver::checked(std::int64_t device) const {
  if (device < 0 || device >= deviceCount_) throw Refusal(Status::badDevice);
  return static_cast<std::int32_t>(device);
}

stuntrig_device Driver::describe(std::int64_t device, bool measure) const {
  stuntrig_device info{};
  info.free_bytes = STUNTRIG_UNMEASURED;
  call(table_->describe, checked(device), measure ? 1 : 0, &info);
  info.name[sizeof info.name - 1] = '\0';
  return info;
}

stuntrig_card Driver::identify(std::int64_t device) const {
  stuntrig_card card{};
  if (identify_) identify_(checked(device), &card);
  card.pci_address[sizeof card.pci_address - 1] = '\0';
  return card;
}

Context::Context(const Driver& driver, std::int64_t device)
    : table_(driver.table()), context_(nullptr, table_.close) {
  void* context = nullptr;
  call(table_.open, driver.checked(device), &context);
  context_.reset(context);
}

Owned Context::own(void* object, void (*release)(void*, void*)) {
  return {object, [release, context = context_.get()](void* it) { release(context, it); }};
}

Owned Context::allocate(std::uint64_t bytes) {
  void* buffer = nullptr;
  call(table_.allocate, context_.get(), bytes, &buffer);
  return own(buffer, table_.release);
}

void Context::write(void* buffer, std::uint64_t offset, const std::string& data) {
  if (!data.empty()) call(table_.write, context_.get(), buffer, offset, data.data(), data.size());
}

std::string Context::read(void* buffer, std::uint64_t offset, std::uint64_t bytes) {
  std::string data(bytes, '\0');
  if (bytes > 0) call(table_.read, context_.get(), buffer, offset, data.data(), bytes);
  return data;
}

Owned Context::load(const stuntrig_kernel& source) {
  void* kernel = nullptr;
  call(table_.load, context_.get(), &source, &kernel);
  return own(kernel, table_.unload);
}

void Context::launch(void* kernel, const stuntrig_launch& args) {
  call(table_.launch, context_.get(), kernel, &args);
}

bool Context::isRunning() { return call(table_.query, context_.get()) == STUNTRIG_RUNNING; }

}  // namespace stuntrig::chip
