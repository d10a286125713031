#include "transfer/agent.h"

#include <cstdlib>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace stuntrig::transfer {
namespace {

constexpr int kDram = 0;
constexpr int kVram = 1;
constexpr std::string_view kMarker = "stuntrig marker 6f1c0b7e-52d4-4a3b-9c88-e0a7d31f45b2";

// One of the library's argument objects, with the function that destroys it.
using Owned = std::unique_ptr<void, Status (*)(void*)>;

struct Free {
  void operator()(void* memory) const { std::free(memory); }
};

// Argument objects fail only when memory runs out.
void require(Status status) {
  if (status != kSuccess) throw std::runtime_error("NIXL could not allocate a call's arguments");
}

template <typename Create, typename... Args>
Owned own(Status (*destroy)(void*), Create create, Args... args) {
  void* object = nullptr;
  require(create(args..., &object));
  return {object, destroy};
}

// A list has the type of its first range. NIXL does not find a later one of the other type.
int typeOf(const Vram& vram, const Ranges& ranges) {
  return !ranges.empty() && vram.deviceOf(ranges.front()) ? kVram : kDram;
}

std::uint64_t deviceId(const Vram& vram, const Range& range) {
  return static_cast<std::uint64_t>(vram.deviceOf(range).value_or(0));
}

Owned regList(const Nixl& nixl, const Vram& vram, const Ranges& ranges) {
  Owned list = own(nixl.destroyRegList, nixl.createRegList, typeOf(vram, ranges));
  for (const Range& range : ranges) {
    require(nixl.addRegDesc(list.get(), range.addr, range.len, deviceId(vram, range), nullptr, 0));
  }
  return list;
}

Owned xferList(const Nixl& nixl, const Vram& vram, const Ranges& ranges) {
  Owned list = own(nixl.destroyXferList, nixl.createXferList, typeOf(vram, ranges));
  for (const Range& range : ranges) {
    require(nixl.addXferDesc(list.get(), range.addr, range.len, deviceId(vram, range)));
  }
  return list;
}

Owned options(const Nixl& nixl, const Message& notif) {
  Owned args = own(nixl.destroyOptions, nixl.createOptions);
  if (notif) {
    require(nixl.setNotif(args.get(), notif->data(), notif->size()));
    require(nixl.setHasNotif(args.get(), true));
  }
  return args;
}

}  // namespace

Agent::Agent(std::shared_ptr<const Nixl> nixl, const Vram& vram, std::string agentName)
    : name(std::move(agentName)), nixl_(std::move(nixl)), vram_(vram) {}

Status Agent::start() {
  // The config struct's layout differs between versions. In each, zeros mean no threads and no
  // listener, so pass more zeros than any of them reads.
  const std::uint64_t config[32] = {};
  return nixl_->createAgent(name.c_str(), config, &raw_);
}

void Agent::stop() {
  if (raw_) nixl_->destroyAgent(std::exchange(raw_, nullptr));
}

Status Agent::createBackend(const std::string& plugin) {
  const Owned params = own(nixl_->destroyParams, nixl_->createParams);
  void* backend = nullptr;
  const Status status = nixl_->createBackend(raw_, plugin.c_str(), params.get(), &backend);
  // This frees only the C wrapper. The backend belongs to the agent.
  if (status == kSuccess) nixl_->destroyBackend(backend);
  return status;
}

Status Agent::registerMem(const Ranges& ranges) {
  return nixl_->registerMem(raw_, regList(*nixl_, vram_, ranges).get(), nullptr);
}

Status Agent::deregisterMem(const Ranges& ranges) {
  return nixl_->deregisterMem(raw_, regList(*nixl_, vram_, ranges).get(), nullptr);
}

Status Agent::getLocalMD(std::string& metadata) {
  void* data = nullptr;
  std::size_t size = 0;
  const Status status = nixl_->getLocalMD(raw_, &data, &size);
  const std::unique_ptr<void, Free> owned(data);
  if (status == kSuccess) metadata.assign(static_cast<const char*>(data), size);
  return status;
}

Status Agent::loadRemoteMD(const std::string& metadata, std::string& peer) {
  char* loaded = nullptr;
  const Status status = nixl_->loadRemoteMD(raw_, metadata.data(), metadata.size(), &loaded);
  const std::unique_ptr<char, Free> owned(loaded);
  if (status == kSuccess) peer = loaded;
  return status;
}

Status Agent::invalidateRemoteMD(const std::string& peer) {
  return nixl_->invalidateRemoteMD(raw_, peer.c_str());
}

Status Agent::checkRemoteMD(const std::string& peer, const Ranges& ranges) {
  return nixl_->checkRemoteMD(raw_, peer.c_str(), xferList(*nixl_, vram_, ranges).get());
}

Status Agent::prepDlist(const std::string& peer, const Ranges& ranges, void*& dlist) {
  return nixl_->prepDlist(raw_, peer.c_str(), xferList(*nixl_, vram_, ranges).get(), &dlist,
                          nullptr);
}

Status Agent::releaseDlist(void*& dlist) {
  return nixl_->releaseDlist(raw_, std::exchange(dlist, nullptr));
}

Status Agent::createRequest(Operation operation, const Ranges& local, const Ranges& remote,
                            const std::string& peer, const Message& notif, void*& request) {
  return nixl_->createRequest(
      raw_, static_cast<int>(operation), xferList(*nixl_, vram_, local).get(),
      xferList(*nixl_, vram_, remote).get(), peer.c_str(), &request, options(*nixl_, notif).get());
}

Status Agent::makeRequest(Operation operation, void* local, const std::vector<int>& localIndices,
                          void* remote, const std::vector<int>& remoteIndices, const Message& notif,
                          void*& request) {
  return nixl_->makeRequest(raw_, static_cast<int>(operation), local, localIndices.data(),
                            localIndices.size(), remote, remoteIndices.data(), remoteIndices.size(),
                            &request, options(*nixl_, notif).get());
}

Status Agent::post(void* request) { return nixl_->postRequest(raw_, request, nullptr); }

Status Agent::post(void* request, const Message& notif) {
  return nixl_->postRequest(raw_, request, options(*nixl_, notif).get());
}

Status Agent::status(void* request) { return nixl_->requestStatus(raw_, request); }

Status Agent::releaseRequest(void*& request) {
  const Status status = nixl_->releaseRequest(raw_, request);
  if (status == kSuccess) nixl_->destroyRequest(std::exchange(request, nullptr));
  return status;
}

Status Agent::notify(const std::string& peer, const std::string& message) {
  return nixl_->genNotif(raw_, peer.c_str(), message.data(), message.size(), nullptr);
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
