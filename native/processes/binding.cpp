// Node-API glue: the link to the real side's helper, and pidfds of the machine's own processes.
#include <limits>
#include <optional>

#include "common/addon.h"
#include "common/arguments.h"
#include "processes/link.h"
#include "processes/pidfd.h"

namespace stuntrig::processes {
namespace {

using Call = const Napi::CallbackInfo&;

int toInt(Napi::Value value) {
  const std::int64_t number = toInteger(value);
  if (number < std::numeric_limits<int>::min() || number > std::numeric_limits<int>::max()) {
    throw Napi::RangeError::New(value.Env(), "expected a 32-bit integer");
  }
  return static_cast<int>(number);
}

class LinkBinding : public Napi::ObjectWrap<LinkBinding> {
 public:
  static Napi::Function define(Napi::Env env) {
    return DefineClass(
        env, "ProcessesLink",
        {InstanceMethod<&LinkBinding::ask>("ask"), InstanceMethod<&LinkBinding::close>("close")});
  }

  explicit LinkBinding(Call call) : ObjectWrap(call) { link_.emplace(toText(call[0])); }

 private:
  Napi::Value ask(Call call) {
    if (!link_) throw Napi::Error::New(call.Env(), "This process table has closed.");
    return Napi::String::New(call.Env(), link_->ask(toBytes(call[0])));
  }

  void close(Call) { link_.reset(); }

  std::optional<Link> link_;
};

// JavaScript holds handles and never descriptors, so a stale one cannot name another process.
class PidfdsBinding : public Napi::ObjectWrap<PidfdsBinding> {
 public:
  static Napi::Function define(Napi::Env env) {
    return DefineClass(env, "Pidfds",
                       {InstanceMethod<&PidfdsBinding::open>("open"),
                        InstanceMethod<&PidfdsBinding::signal>("signal"),
                        InstanceMethod<&PidfdsBinding::poll>("poll"),
                        InstanceMethod<&PidfdsBinding::close>("close")});
  }

  using ObjectWrap::ObjectWrap;

 private:
  static Napi::Value reply(Call call, std::int64_t result) {
    return Napi::Number::New(call.Env(), static_cast<double>(result));
  }

  Napi::Value open(Call call) {
    const int pidfd = openPidfd(toInt(call[0]));
    return reply(call, pidfd < 0 ? pidfd : pidfds_.add(std::make_shared<Fd>(pidfd)));
  }

  Napi::Value signal(Call call) {
    const auto pidfd = pidfds_.find(toHandle(call[0]));
    return reply(call, pidfd ? signalPidfd(pidfd->get(), toInt(call[1])) : -EBADF);
  }

  Napi::Value poll(Call call) {
    const auto pidfd = pidfds_.find(toHandle(call[0]));
    return reply(call, pidfd ? pollPidfd(pidfd->get()) : -EBADF);
  }

  Napi::Value close(Call call) {
    const bool isOpen = pidfds_.find(toHandle(call[0])) != nullptr;
    pidfds_.erase(toHandle(call[0]));
    return reply(call, isOpen ? 0 : -EBADF);
  }

  Handle lastIssued_ = 0;
  HandleTable<Fd> pidfds_{lastIssued_};
};

const AddonExport kLinkExport("ProcessesLink", LinkBinding::define);
const AddonExport kPidfdsExport("Pidfds", PidfdsBinding::define);

}  // namespace
}  // namespace stuntrig::processes
