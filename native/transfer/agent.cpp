#include "transfer/agent.h"

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <utility>

namespace stuntrig::transfer {
namespace {

constexpr std::string_view kMarker = "stuntrig marker 6f1c0b7e-52d4-4a3b-9c88-e0a7d31f45b2";

struct Free {
  void operator()(void* memory) const { std::free(memory); }
};

// Calls a method of the C++ class, and gives its nixl_status_t as a `Status`.
template <typename Call>
Status exactly(Call call) {
  constexpr int kFinerCodes = -50;
  try {
    switch (const int status = call()) {
      case 0:
      case 1:
        return status;
      case -2:
        return kInvalidParam;
      case -3:
        return kBackend;
      case -4:
        return kNotFound;
      default:
        return kFinerCodes + status;
    }
  } catch (...) {
    return kBackend;
  }
}

int typeOf(const Ranges& ranges) { return ranges.empty() ? kDram : ranges.front().type; }

Owned regList(const Nixl& nixl, const Ranges& ranges) {
  Owned list = own(nixl.destroyRegList, nixl.createRegList, typeOf(ranges));
  for (const Range& range : ranges) {
    require(nixl.addRegDesc(list.get(), range.addr, range.len, range.device, nullptr, 0));
  }
  return list;
}

Owned xferList(const Nixl& nixl, const Ranges& ranges) {
  Owned list = own(nixl.destroyXferList, nixl.createXferList, typeOf(ranges));
  for (const Range& range : ranges) {
    require(nixl.addXferDesc(list.get(), range.addr, range.len, range.device));
  }
  return list;
}

template <typename Get>
Status readMetadata(std::string& metadata, Get get) {
  void* data = nullptr;
  std::size_t size = 0;
  const Status status = get(&data, &size);
  const std::unique_ptr<void, Free> owned(data);
  if (status == kSuccess) metadata.assign(static_cast<const char*>(data), size);
  return status;
}

}  // namespace

Agent::Agent(std::shared_ptr<const Nixl> nixl, std::string agentName)
    : name(std::move(agentName)), nixl_(std::move(nixl)) {}

Owned Agent::options(const Message& notif, const Plugins& plugins) const {
  Owned args = own(nixl_->destroyOptions, nixl_->createOptions);
  if (notif) {
    require(nixl_->setNotif(args.get(), notif->data(), notif->size()));
    require(nixl_->setHasNotif(args.get(), true));
  }
  for (const std::string& plugin : plugins) {
    require(nixl_->addBackend(args.get(), backends_.at(plugin).get()));
  }
  return args;
}

// The variable does what a field of the config does, whose place differs between versions.
Status Agent::start(bool withTelemetry) {
  const ScopedEnvironment environment(withTelemetry ? Variables{{"NIXL_TELEMETRY_ENABLE", "y"}}
                                                    : Variables{});
  return nixl_->createAgent(name.c_str(), kAgentConfig, &raw_);
}

void Agent::stop() {
  if (raw_) nixl_->destroyAgent(std::exchange(raw_, nullptr));
}

Status Agent::createBackend(const std::string& plugin, const Params& params,
                            const BackendConfig& config) {
  Params all = params;
  if (plugin == "UCX") all.emplace("engine_config", config.engineConfig);
  const Owned list = own(nixl_->destroyParams, nixl_->createParams);
  for (const auto& [key, value] : all) {
    require(nixl_->addParam(list.get(), key.c_str(), value.c_str()));
  }
  const ScopedEnvironment environment(config.variables);
  void* backend = nullptr;
  const Status status = nixl_->createBackend(raw_, plugin.c_str(), list.get(), &backend);
  if (status == kSuccess) {
    backends_.emplace(plugin, Owned(backend, nixl_->destroyBackend));
    return kSuccess;
  }
  // The C API has one code for these, in the order in which NIXL checks them.
  if (!lacks({plugin})) return kInvalidParam;
  PluginInfo info;
  return pluginInfo(plugin, info) == kSuccess ? status : kNotFound;
}

bool Agent::lacks(const Plugins& plugins) const {
  return std::any_of(plugins.begin(), plugins.end(),
                     [&](const std::string& plugin) { return backends_.count(plugin) == 0; });
}

Status Agent::registerMem(const Ranges& ranges, const Plugins& plugins) {
  return nixl_->registerMem(raw_, regList(*nixl_, ranges).get(), options({}, plugins).get());
}

Status Agent::deregisterMem(const Ranges& ranges, const Plugins& plugins) {
  return nixl_->deregisterMem(raw_, regList(*nixl_, ranges).get(), options({}, plugins).get());
}

Status Agent::getLocalMD(std::string& metadata) {
  return readMetadata(metadata, [&](void** data, std::size_t* size) {
    return nixl_->getLocalMD(raw_, data, size);
  });
}

Status Agent::getLocalPartialMD(const Ranges& ranges, std::string& metadata) {
  return readMetadata(metadata, [&](void** data, std::size_t* size) {
    return nixl_->getLocalPartialMD(raw_, regList(*nixl_, ranges).get(), data, size, nullptr);
  });
}

Status Agent::makeConnection(const std::string& peer) {
  return nixl_->makeConnection(raw_, peer.c_str(), nullptr);
}

Status Agent::loadRemoteMD(const std::string& metadata, std::string& peer) {
  return exactly([&] { return nixl_->exactLoadRemoteMD(inner(raw_), metadata, peer); });
}

Status Agent::invalidateRemoteMD(const std::string& peer) {
  return nixl_->invalidateRemoteMD(raw_, peer.c_str());
}

Status Agent::checkRemoteMD(const std::string& peer, const Ranges& ranges) {
  return nixl_->checkRemoteMD(raw_, peer.c_str(), xferList(*nixl_, ranges).get());
}

Status Agent::prepDlist(const std::string& peer, const Ranges& ranges, const Plugins& plugins,
                        void*& dlist) {
  return nixl_->prepDlist(raw_, peer.c_str(), xferList(*nixl_, ranges).get(), &dlist,
                          options({}, plugins).get());
}

Status Agent::releaseDlist(void*& dlist) {
  return nixl_->releaseDlist(raw_, std::exchange(dlist, nullptr));
}

Status Agent::createRequest(Operation operation, const Ranges& local, const Ranges& remote,
                            const std::string& peer, const Message& notif, const Plugins& plugins,
                            void*& request) {
  const int op = static_cast<int>(operation);
  const Owned near = xferList(*nixl_, local);
  const Owned far = xferList(*nixl_, remote);
  const Owned args = options(notif, plugins);
  const Status status =
      nixl_->createRequest(raw_, op, near.get(), far.get(), peer.c_str(), &request, args.get());
  if (status == kSuccess) return kSuccess;
  // A failure changes nothing, so it can be repeated to learn why.
  void* none = nullptr;
  const Status exact = exactly([&] {
    return nixl_->exactCreateRequest(inner(raw_), op, inner(near.get()), inner(far.get()), peer,
                                     &none, args.get());
  });
  return exact < 0 ? exact : status;
}

Status Agent::makeRequest(Operation operation, void* local, const std::vector<int>& localIndices,
                          void* remote, const std::vector<int>& remoteIndices, const Message& notif,
                          const Plugins& plugins, void*& request) {
  return nixl_->makeRequest(raw_, static_cast<int>(operation), local, localIndices.data(),
                            localIndices.size(), remote, remoteIndices.data(), remoteIndices.size(),
                            &request, options(notif, plugins).get());
}

Status Agent::post(void* request) {
  return exactly([&] { return nixl_->exactPostRequest(inner(raw_), inner(request), nullptr); });
}

Status Agent::post(void* request, const Message& notif) {
  const Owned args = options(notif, {});
  return exactly([&] { return nixl_->exactPostRequest(inner(raw_), inner(request), args.get()); });
}

Status Agent::status(void* request) {
  return exactly([&] { return nixl_->exactRequestStatus(inner(raw_), inner(request)); });
}

Status Agent::releaseRequest(void*& request) {
  const Status status = nixl_->releaseRequest(raw_, request);
  if (status == kSuccess) nixl_->destroyRequest(std::exchange(request, nullptr));
  return status;
}

Status Agent::notify(const std::string& peer, const std::string& message) {
  return exactly([&] { return nixl_->exactGenNotif(inner(raw_), peer, message, nullptr); });
}

Status Agent::sendMarker(const std::string& peer) { return notify(peer, std::string(kMarker)); }

Status Agent::progress() {
  if (!raw_) return kAgentDead;
  const Owned map = own(nixl_->destroyNotifMap, nixl_->createNotifMap);
  const Status status = nixl_->getNotifs(raw_, map.get(), nullptr);
  std::size_t senders = 0;
  require(nixl_->senderCount(map.get(), &senders));
  for (std::size_t i = 0; i < senders; ++i) {
    const char* sender = nullptr;
    std::size_t count = 0;
    require(nixl_->senderAt(map.get(), i, &sender));
    require(nixl_->notifCount(map.get(), sender, &count));
    for (std::size_t j = 0; j < count; ++j) {
      const void* data = nullptr;
      std::size_t size = 0;
      require(nixl_->notifAt(map.get(), sender, j, &data, &size));
      const std::string_view message(static_cast<const char*>(data), size);
      if (message == kMarker) {
        ++markersSeen;
      } else {
        inbox.push_back({sender, std::string(message)});
      }
    }
  }
  return status;
}

}  // namespace stuntrig::transfer
