// The class that implements `Driver` of harness/backends/transfer/driver.ts on real NIXL.
#include <limits>

#include "common/addon.h"
#include "common/arguments.h"
#include "transfer/fabric.h"

namespace stuntrig::transfer {
namespace {

using Info = const Napi::CallbackInfo&;

Range rangeOf(Napi::Uint8Array view) {
  return {reinterpret_cast<std::uintptr_t>(view.Data()), view.ElementLength()};
}

class ViewBuffer final : public Buffer {
 public:
  explicit ViewBuffer(Napi::Uint8Array view)
      : Buffer(rangeOf(view)), view_(Napi::Persistent(view)) {}
  bool intact() const override { return rangeOf(view_.Value()).covers(range); }

 private:
  Napi::Reference<Napi::Uint8Array> view_;
};

// Device memory is freed only when the fabric closes.
class DeviceBuffer final : public Buffer {
 public:
  using Buffer::Buffer;
  bool intact() const override { return true; }
};

std::size_t toSize(Napi::Value value) {
  const std::int64_t size = toInteger(value);
  if (size < 0) throw Napi::TypeError::New(value.Env(), "expected no negative number");
  return static_cast<std::size_t>(size);
}

Range toRange(Napi::Value value) {
  if (!value.IsObject()) throw Napi::TypeError::New(value.Env(), "expected a descriptor");
  const auto desc = value.As<Napi::Object>();
  return {toSize(desc.Get("addr")), toSize(desc.Get("len"))};
}

Ranges toRanges(Napi::Value list) { return toVector(list, toRange); }

Napi::Value fromRange(Napi::Env env, const Range& range) {
  auto desc = Napi::Object::New(env);
  desc["addr"] = static_cast<double>(range.addr);
  desc["len"] = static_cast<double>(range.len);
  return desc;
}

std::unique_ptr<Buffer> toBuffer(const Vram& vram, Napi::Value value) {
  if (value.IsTypedArray()) return std::make_unique<ViewBuffer>(toView(value));
  const Range range = toRange(value);
  if (!vram.deviceOf(range)) throw Napi::TypeError::New(value.Env(), "expected a range of VRAM");
  return std::make_unique<DeviceBuffer>(range);
}

// An index that an int cannot hold is out of range in any list, and so is -1.
int toIndex(Napi::Value value) {
  const std::int64_t index = toInteger(value);
  return index < 0 || index > std::numeric_limits<int>::max() ? -1 : static_cast<int>(index);
}

std::vector<int> toIndices(Napi::Value list) { return toVector(list, toIndex); }

Operation toOperation(Napi::Value value) {
  const std::string name = toText(value);
  if (name == "read") return Operation::kRead;
  if (name == "write") return Operation::kWrite;
  throw Napi::TypeError::New(value.Env(), "expected \"read\" or \"write\"");
}

Message toMessage(Napi::Value value) { return value.IsUndefined() ? Message() : toBytes(value); }

Napi::Value number(Info in, std::int64_t value) {
  return Napi::Number::New(in.Env(), static_cast<double>(value));
}

Napi::Value registerMem(Fabric& fabric, Info in) {
  Ranges ranges;
  auto buffers = toVector(in[1], [&](Napi::Value value) {
    auto buffer = toBuffer(fabric.vram(), value);
    ranges.push_back(buffer->range);
    return buffer;
  });
  const Status status = fabric.registerMem(toHandle(in[0]), std::move(buffers));
  if (status != kSuccess) return number(in, status);
  return fromVector(in.Env(), ranges,
                    [&](const Range& range) { return fromRange(in.Env(), range); });
}

Napi::Value allocateVram(Fabric& fabric, Info in) {
  return fromRange(in.Env(), fabric.vram().allocate(toIndex(in[0]), toSize(in[1])));
}

Napi::Value readVram(Fabric& fabric, Info in) {
  Napi::Uint8Array bytes = toView(in[1]);
  fabric.vram().read({toSize(in[0]), bytes.ElementLength()}, bytes.Data());
  return bytes;
}

Napi::Value writeVram(Fabric& fabric, Info in) {
  const Napi::Uint8Array bytes = toView(in[1]);
  fabric.vram().write({toSize(in[0]), bytes.ElementLength()}, bytes.Data());
  return in.Env().Undefined();
}

Napi::Value getLocalMD(Fabric& fabric, Info in) {
  std::string metadata;
  const Status status = fabric.getLocalMD(toHandle(in[0]), metadata);
  return status == kSuccess ? fromBytes(in.Env(), metadata) : number(in, status);
}

Napi::Value loadRemoteMD(Fabric& fabric, Info in) {
  std::string peer;
  const Status status = fabric.loadRemoteMD(toHandle(in[0]), toBytes(in[1]), peer);
  return status == kSuccess ? Napi::String::New(in.Env(), peer) : number(in, status);
}

Napi::Value getNotifs(Fabric& fabric, Info in) {
  std::vector<Notif> notifs;
  const Status status = fabric.getNotifs(toHandle(in[0]), notifs);
  if (status != kSuccess) return number(in, status);
  return fromVector(in.Env(), notifs, [&](const Notif& notif) {
    auto entry = Napi::Object::New(in.Env());
    entry["sender"] = notif.sender;
    entry["message"] = fromBytes(in.Env(), notif.message);
    return entry;
  });
}

Napi::Value inFlight(Fabric& fabric, Info in) {
  return fromVector(in.Env(), fabric.inFlight(in[0].ToBoolean()),
                    [&](Handle handle) { return number(in, handle); });
}

Handle createAgent(Fabric& fabric, Info in) { return fabric.createAgent(toText(in[0])); }

Handle createBackend(Fabric& fabric, Info in) {
  return fabric.createBackend(toHandle(in[0]), toText(in[1]));
}

Handle deregisterMem(Fabric& fabric, Info in) {
  return fabric.deregisterMem(toHandle(in[0]), toRanges(in[1]));
}

Handle invalidateRemoteMD(Fabric& fabric, Info in) {
  return fabric.invalidateRemoteMD(toHandle(in[0]), toText(in[1]));
}

Handle checkRemoteMD(Fabric& fabric, Info in) {
  return fabric.checkRemoteMD(toHandle(in[0]), toText(in[1]), toRanges(in[2]));
}

Handle genNotif(Fabric& fabric, Info in) {
  return fabric.genNotif(toHandle(in[0]), toText(in[1]), toBytes(in[2]));
}

Handle prepXferDlist(Fabric& fabric, Info in) {
  return fabric.prepXferDlist(toHandle(in[0]), toText(in[1]), toRanges(in[2]));
}

Handle createXferReq(Fabric& fabric, Info in) {
  return fabric.createXferReq(toHandle(in[0]), toOperation(in[1]), toRanges(in[2]), toRanges(in[3]),
                              toText(in[4]), toMessage(in[5]));
}

Handle makeXferReq(Fabric& fabric, Info in) {
  return fabric.makeXferReq(toHandle(in[0]), toOperation(in[1]), toHandle(in[2]), toIndices(in[3]),
                            toHandle(in[4]), toIndices(in[5]), toMessage(in[6]));
}

class Driver : public Napi::ObjectWrap<Driver> {
 public:
  explicit Driver(Info in) : ObjectWrap(in), fabric_(std::make_shared<Nixl>(toText(in[0]))) {}

  // Adapts a function above, or a member of Fabric that takes nothing but handles.
  template <auto Function>
  static PropertyDescriptor method(const char* name) {
    return InstanceMethod(name, &Driver::call<Function>);
  }

 private:
  template <auto Function>
  Napi::Value call(Info in) {
    using F = decltype(Function);
    if constexpr (std::is_invocable_v<F, Fabric&>) {
      (fabric_.*Function)();
      return in.Env().Undefined();
    } else if constexpr (std::is_invocable_v<F, Fabric&, Handle>) {
      return number(in, (fabric_.*Function)(toHandle(in[0])));
    } else if constexpr (std::is_invocable_v<F, Fabric&, Handle, Handle>) {
      return number(in, (fabric_.*Function)(toHandle(in[0]), toHandle(in[1])));
    } else if constexpr (std::is_invocable_r_v<Handle, F, Fabric&, Info> &&
                         !std::is_invocable_r_v<Napi::Value, F, Fabric&, Info>) {
      return number(in, Function(fabric_, in));
    } else {
      return Function(fabric_, in);
    }
  }

  Fabric fabric_;
};

Napi::Function defineDriver(Napi::Env env) {
  return Driver::DefineClass(env, "TransferDriver",
                             {
                                 Driver::method<createAgent>("createAgent"),
                                 Driver::method<&Fabric::destroyAgent>("destroyAgent"),
                                 Driver::method<createBackend>("createBackend"),
                                 Driver::method<registerMem>("registerMem"),
                                 Driver::method<deregisterMem>("deregisterMem"),
                                 Driver::method<getLocalMD>("getLocalMD"),
                                 Driver::method<loadRemoteMD>("loadRemoteMD"),
                                 Driver::method<invalidateRemoteMD>("invalidateRemoteMD"),
                                 Driver::method<checkRemoteMD>("checkRemoteMD"),
                                 Driver::method<prepXferDlist>("prepXferDlist"),
                                 Driver::method<&Fabric::releaseDlist>("releasedDlistH"),
                                 Driver::method<createXferReq>("createXferReq"),
                                 Driver::method<makeXferReq>("makeXferReq"),
                                 Driver::method<&Fabric::postXferReq>("postXferReq"),
                                 Driver::method<&Fabric::getXferStatus>("getXferStatus"),
                                 Driver::method<&Fabric::releaseXferReq>("releaseXferReq"),
                                 Driver::method<genNotif>("genNotif"),
                                 Driver::method<getNotifs>("getNotifs"),
                                 Driver::method<allocateVram>("allocateVram"),
                                 Driver::method<readVram>("readVram"),
                                 Driver::method<writeVram>("writeVram"),
                                 Driver::method<inFlight>("inFlight"),
                                 Driver::method<&Fabric::holdAll>("holdAll"),
                                 Driver::method<&Fabric::hold>("hold"),
                                 Driver::method<&Fabric::resume>("resume"),
                                 Driver::method<&Fabric::land>("land"),
                                 Driver::method<&Fabric::loseNotif>("loseNotif"),
                                 Driver::method<&Fabric::stickStatus>("stickStatus"),
                                 Driver::method<&Fabric::killAgent>("killAgent"),
                                 Driver::method<&Fabric::restartAgent>("restartAgent"),
                                 Driver::method<&Fabric::close>("close"),
                             });
}

const AddonExport kExport("TransferDriver", defineDriver);

}  // namespace
}  // namespace stuntrig::transfer
