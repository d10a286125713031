// Node-API glue for the chips backend. The types are in harness/backends/chip/real/native.ts and
// harness/hardware/devices/native.ts.
#include <optional>

#include "chip/child_process.h"
#include "chip/chip_thread.h"
#include "common/addon.h"
#include "common/arguments.h"

namespace stuntrig::chip {
namespace {

using Info = const Napi::CallbackInfo&;

template <typename T>
Napi::Value number(Napi::Env env, T value) {
  return Napi::Number::New(env, static_cast<double>(value));
}

std::int32_t toInt32(Napi::Value value) { return static_cast<std::int32_t>(toInteger(value)); }

Napi::Object fromReply(Napi::Env env, const Reply& reply) {
  auto object = Napi::Object::New(env);
  object["status"] = number(env, reply.status);
  object["value"] = number(env, reply.value);
  object["data"] = fromBytes(env, reply.data);
  object["text"] = reply.text;
  return object;
}

Napi::Object fromCard(Napi::Env env, const stuntrig_card& card) {
  std::string uuid;
  for (const std::uint8_t byte : card.uuid) {
    for (const int digit : {byte >> 4, byte & 15}) uuid += "0123456789abcdef"[digit];
  }
  auto object = Napi::Object::New(env);
  object["uuid"] = uuid;
  object["pciAddress"] = std::string(card.pci_address);
  return object;
}

Napi::Value inspectDriver(Info info) {
  const Driver driver(toText(info[0]));
  auto object = Napi::Object::New(info.Env());
  object["name"] = driver.table().name;
  object["target"] = driver.table().target;
  auto cards = Napi::Array::New(info.Env());
  for (std::int32_t device = 0; device < driver.deviceCount(); ++device) {
    cards[static_cast<std::uint32_t>(device)] = fromCard(info.Env(), driver.identify(device));
  }
  object["cards"] = cards;
  return object;
}

Napi::Value describeDevice(Info info) {
  const Napi::Env env = info.Env();
  const auto device = Driver(toText(info[0])).describe(toInteger(info[1]), info[2].ToBoolean());
  auto object = Napi::Object::New(env);
  object["name"] = std::string(device.name);
  object["totalBytes"] = number(env, device.total_bytes);
  object["freeBytes"] =
      device.free_bytes == STUNTRIG_UNMEASURED ? env.Undefined() : number(env, device.free_bytes);
  return object;
}

class ChipBinding : public Napi::ObjectWrap<ChipBinding> {
 public:
  static Napi::Function define(Napi::Env env) {
    return DefineClass(env, "ChipThread",
                       {InstanceMethod("submit", &ChipBinding::submit),
                        InstanceMethod("probe", &ChipBinding::probe),
                        InstanceMethod("close", &ChipBinding::close)});
  }

  explicit ChipBinding(Info info) : ObjectWrap(info), link_(std::make_shared<Link>()) {
    const Driver driver(toText(info[0]));
    // Node closes the channel itself as it shuts down, and then the thread must stop using it.
    const auto onClosed = [link = link_](Napi::Env) { link->stop(); };
    auto channel = Napi::ThreadSafeFunction::New(info.Env(), info[1].As<Napi::Function>(),
                                                 "stuntrig chip", 0, 1, onClosed);
    channel.Unref(info.Env());
    link_->channel = channel;
    const auto onReply = [channel](Reply reply, const Worker& worker) {
      channel.NonBlockingCall([sent = std::move(reply), poisoned = worker.isPoisoned(),
                               held = worker.holdsRun()](Napi::Env env, Napi::Function to) {
        to({fromReply(env, sent), Napi::Boolean::New(env, poisoned),
            Napi::Boolean::New(env, held)});
      });
    };
    link_->thread = std::make_shared<ChipThread>(driver, onReply);
  }

  ~ChipBinding() override { link_->close(); }

 private:
  // Used only on the JavaScript thread.
  struct Link {
    Napi::ThreadSafeFunction channel;
    // Empty once closed.
    std::shared_ptr<ChipThread> thread;

    void stop() {
      if (thread) std::exchange(thread, nullptr)->stop();
    }
    void close() {
      if (!thread) return;
      stop();
      channel.Release();
    }
  };

  ChipThread& thread() {
    if (!link_->thread) throw std::logic_error("the chip's thread is closed");
    return *link_->thread;
  }

  void submit(Info info) {
    thread().submit([request = Request(toVector(info[0], toInteger), toBytes(info[1]))](
                        Worker& worker) { return worker.execute(request); });
  }

  void probe(Info info) {
    thread().submit([device = toInteger(info[0])](Worker& worker) { return worker.probe(device); });
  }

  void close(Info) { link_->close(); }

  std::shared_ptr<Link> link_;
};

class ChildBinding : public Napi::ObjectWrap<ChildBinding> {
 public:
  static Napi::Function define(Napi::Env env) {
    return DefineClass(
        env, "ChipChild",
        {InstanceMethod("pid", &ChildBinding::pid), InstanceMethod("load", &ChildBinding::load),
         InstanceMethod("store", &ChildBinding::store),
         InstanceMethod("storeCommand", &ChildBinding::storeCommand),
         InstanceMethod("loadReply", &ChildBinding::loadReply),
         InstanceMethod("isQuiet", &ChildBinding::isQuiet),
         InstanceMethod("kill", &ChildBinding::kill),
         InstanceMethod("orphan", &ChildBinding::orphan),
         InstanceMethod("close", &ChildBinding::close)});
  }

  explicit ChildBinding(Info info) : ObjectWrap(info) {
    child_.emplace(toVector(info[0], toText), toInt32(info[1]));
  }

 private:
  ChildProcess& child() {
    if (!child_) throw std::logic_error("the child's mailbox is closed");
    return *child_;
  }

  Napi::Value pid(Info info) { return number(info.Env(), child().pid()); }
  Napi::Value load(Info info) { return number(info.Env(), child().load(Word{toInteger(info[0])})); }
  void store(Info info) { child().store(Word{toInteger(info[0])}, toInt32(info[1])); }
  Napi::Value storeCommand(Info info) {
    return number(info.Env(), child().storeCommand(toVector(info[0], toInteger), toBytes(info[1])));
  }
  Napi::Value loadReply(Info info) { return fromReply(info.Env(), child().loadReply()); }
  Napi::Value isQuiet(Info info) { return Napi::Boolean::New(info.Env(), child().isQuiet()); }
  void kill(Info) { child().kill(); }
  void orphan(Info) { child().orphan(); }
  void close(Info) { child_.reset(); }

  std::optional<ChildProcess> child_;
};

const AddonExport kChip("ChipThread", ChipBinding::define);
const AddonExport kChild("ChipChild", ChildBinding::define);
const AddonExport kInspect("inspectChipDriver",
                           [](Napi::Env env) { return Napi::Function::New(env, inspectDriver); });
const AddonExport kDescribe("describeChipDevice",
                            [](Napi::Env env) { return Napi::Function::New(env, describeDevice); });

}  // namespace
}  // namespace stuntrig::chip
