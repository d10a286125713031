// The class that implements `TransferEngine` of harness/backends/transfer/engine.ts on real NIXL.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "common/addon.h"
#include "common/arguments.h"
#include "transfer/convert.h"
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

// `config` is a `UcxConfig` of harness/backends/transfer/real/ucx.ts.
Fabric openFabric(const std::string& library, Napi::Object config) {
  return {Nixl::open(library, toVariables(config.Get("loadVariables"))),
          {toVariables(config.Get("backendVariables")), toText(config.Get("engineConfig"))}};
}

Napi::Value number(Info in, std::int64_t value) {
  return Napi::Number::New(in.Env(), static_cast<double>(value));
}

Napi::Value pin(Fabric& fabric, Info in) {
  auto buffer = std::make_unique<ViewBuffer>(toView(in[0]));
  const auto addr = static_cast<std::int64_t>(buffer->range.addr);
  fabric.pin(std::move(buffer));
  return number(in, addr);
}

Napi::Value allocateVram(Fabric& fabric, Info in) {
  const Range range =
      fabric.vram().allocate(toIndex(static_cast<double>(toInteger(in[0]))), toSize(in[1]));
  auto desc = Napi::Object::New(in.Env());
  desc["addr"] = static_cast<double>(range.addr);
  desc["len"] = static_cast<double>(range.len);
  return desc;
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

Napi::Value getLocalPartialMD(Fabric& fabric, Info in) {
  std::string metadata;
  const Status status =
      fabric.getLocalPartialMD(toHandle(in[0]), toRanges(in[1]), in[2].ToBoolean(), metadata);
  return status == kSuccess ? fromBytes(in.Env(), metadata) : number(in, status);
}

Napi::Value getAvailPlugins(Fabric& fabric, Info in) {
  Plugins names;
  const Status status = fabric.ask(toHandle(in[0]), [&](Agent& it) { return it.plugins(names); });
  if (status != kSuccess) return number(in, status);
  return fromVector(in.Env(), names,
                    [&](const std::string& name) { return Napi::String::New(in.Env(), name); });
}

Napi::Value getPluginParams(Fabric& fabric, Info in) {
  PluginInfo info;
  const Status status =
      fabric.ask(toHandle(in[0]), [&](Agent& it) { return it.pluginInfo(toText(in[1]), info); });
  return status == kSuccess ? fromInfo(in.Env(), info) : number(in, status);
}

Napi::Value getBackendParams(Fabric& fabric, Info in) {
  PluginInfo info;
  const Status status = fabric.getBackendParams(toHandle(in[0]), toText(in[1]), info);
  return status == kSuccess ? fromInfo(in.Env(), info) : number(in, status);
}

Napi::Value queryMem(Fabric& fabric, Info in) {
  std::vector<std::optional<Params>> files;
  const Status status = fabric.ask(toHandle(in[0]), [&](Agent& it) {
    return it.queryFiles(toVector(in[1], toText), toText(in[2]), files);
  });
  if (status != kSuccess) return number(in, status);
  return fromVector(in.Env(), files, [&](const std::optional<Params>& file) {
    return file ? fromParams(in.Env(), *file) : in.Env().Undefined();
  });
}

Napi::Value getXferTelemetry(Fabric& fabric, Info in) {
  Telemetry telemetry{};
  const Status status = fabric.getXferTelemetry(toHandle(in[0]), toHandle(in[1]), telemetry);
  return status == kSuccess ? fromTelemetry(in.Env(), telemetry) : number(in, status);
}

Napi::Value queryXferBackend(Fabric& fabric, Info in) {
  std::string plugin;
  const Status status = fabric.queryXferBackend(toHandle(in[0]), toHandle(in[1]), plugin);
  return status == kSuccess ? Napi::String::New(in.Env(), plugin) : number(in, status);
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

Handle createAgent(Fabric& fabric, Info in) {
  return fabric.createAgent(toText(in[0]), in[1].ToBoolean());
}

Handle createBackend(Fabric& fabric, Info in) {
  return fabric.createBackend(toHandle(in[0]), toText(in[1]), toParams(in[2]));
}

Handle registerMem(Fabric& fabric, Info in) {
  return fabric.registerMem(toHandle(in[0]), toRanges(in[1]), toPlugins(in[2]));
}

Handle makeConnection(Fabric& fabric, Info in) {
  return fabric.ask(toHandle(in[0]), [&](Agent& it) { return it.makeConnection(toText(in[1])); });
}

Handle postXferReq(Fabric& fabric, Info in) {
  return fabric.postXferReq(toHandle(in[0]), toHandle(in[1]), toMessage(in[2]));
}

Handle deregisterMem(Fabric& fabric, Info in) {
  return fabric.deregisterMem(toHandle(in[0]), toRanges(in[1]), toPlugins(in[2]));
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
  return fabric.prepXferDlist(toHandle(in[0]), toText(in[1]), toRanges(in[2]), toPlugins(in[3]));
}

Handle createXferReq(Fabric& fabric, Info in) {
  return fabric.createXferReq(toHandle(in[0]), toOperation(in[1]), toRanges(in[2]), toRanges(in[3]),
                              toText(in[4]), toMessage(in[5]), toPlugins(in[6]));
}

Handle makeXferReq(Fabric& fabric, Info in) {
  return fabric.makeXferReq(toHandle(in[0]), toOperation(in[1]), toHandle(in[2]), toIndices(in[3]),
                            toHandle(in[4]), toIndices(in[5]), toMessage(in[6]), toPlugins(in[7]));
}

class Engine : public Napi::ObjectWrap<Engine> {
 public:
  explicit Engine(Info in) : ObjectWrap(in), fabric_(openFabric(toText(in[0]), in[1].ToObject())) {}

  // Adapts a function above, or a member of Fabric that takes nothing but handles.
  template <auto Function>
  static PropertyDescriptor method(const char* name) {
    return InstanceMethod(name, &Engine::call<Function>);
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

Napi::Function defineEngine(Napi::Env env) {
  return Engine::DefineClass(env, "TransferEngine",
                             {
                                 Engine::method<createAgent>("createAgent"),
                                 Engine::method<&Fabric::destroyAgent>("destroyAgent"),
                                 Engine::method<createBackend>("createBackend"),
                                 Engine::method<getAvailPlugins>("getAvailPlugins"),
                                 Engine::method<getPluginParams>("getPluginParams"),
                                 Engine::method<getBackendParams>("getBackendParams"),
                                 Engine::method<queryMem>("queryMem"),
                                 Engine::method<getLocalPartialMD>("getLocalPartialMD"),
                                 Engine::method<makeConnection>("makeConnection"),
                                 Engine::method<getXferTelemetry>("getXferTelemetry"),
                                 Engine::method<queryXferBackend>("queryXferBackend"),
                                 Engine::method<pin>("pin"),
                                 Engine::method<registerMem>("registerMem"),
                                 Engine::method<deregisterMem>("deregisterMem"),
                                 Engine::method<getLocalMD>("getLocalMD"),
                                 Engine::method<loadRemoteMD>("loadRemoteMD"),
                                 Engine::method<invalidateRemoteMD>("invalidateRemoteMD"),
                                 Engine::method<checkRemoteMD>("checkRemoteMD"),
                                 Engine::method<prepXferDlist>("prepXferDlist"),
                                 Engine::method<&Fabric::releaseDlist>("releasedDlistH"),
                                 Engine::method<createXferReq>("createXferReq"),
                                 Engine::method<makeXferReq>("makeXferReq"),
                                 Engine::method<postXferReq>("postXferReq"),
                                 Engine::method<&Fabric::getXferStatus>("getXferStatus"),
                                 Engine::method<&Fabric::releaseXferReq>("releaseXferReq"),
                                 Engine::method<genNotif>("genNotif"),
                                 Engine::method<getNotifs>("getNotifs"),
                                 Engine::method<allocateVram>("allocateVram"),
                                 Engine::method<readVram>("readVram"),
                                 Engine::method<writeVram>("writeVram"),
                                 Engine::method<inFlight>("inFlight"),
                                 Engine::method<&Fabric::holdAll>("holdAll"),
                                 Engine::method<&Fabric::hold>("hold"),
                                 Engine::method<&Fabric::resume>("resume"),
                                 Engine::method<&Fabric::beginLockstep>("beginLockstep"),
                                 Engine::method<&Fabric::endLockstep>("endLockstep"),
                                 Engine::method<&Fabric::land>("land"),
                                 Engine::method<&Fabric::loseNotif>("loseNotif"),
                                 Engine::method<&Fabric::stickStatus>("stickStatus"),
                                 Engine::method<&Fabric::killAgent>("killAgent"),
                                 Engine::method<&Fabric::restartAgent>("restartAgent"),
                                 Engine::method<&Fabric::close>("close"),
                             });
}

const AddonExport kExport("TransferEngine", defineEngine);

}  // namespace
}  // namespace stuntrig::transfer
