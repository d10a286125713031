// The questions that an agent answers without changing: plugins, parameters, files and telemetry.
#include <cstddef>
#include <cstdint>

#include "transfer/agent.h"
#include "transfer/owned.h"

namespace stuntrig::transfer {
namespace {

// Takes over `raw`.
Params readParams(const Nixl& nixl, void* raw) {
  const Owned owned(raw, nixl.destroyParams);
  const Owned iterator = own(nixl.destroyParamIterator, nixl.iterateParams, raw);
  Params params;
  for (bool hasNext = true; hasNext;) {
    const char* key = nullptr;
    const char* value = nullptr;
    require(nixl.nextParam(iterator.get(), &key, &value, &hasNext));
    if (key) params[key] = value;
  }
  return params;
}

// Takes over both pointers.
PluginInfo readInfo(const Nixl& nixl, void* memoryKinds, void* params) {
  const Owned owned(memoryKinds, nixl.destroyMemoryKinds);
  PluginInfo info{{}, readParams(nixl, params)};
  std::size_t count = 0;
  require(nixl.memoryKindCount(memoryKinds, &count));
  info.memTypes.resize(count);
  for (std::size_t i = 0; i < count; ++i) {
    require(nixl.memoryKindAt(memoryKinds, i, &info.memTypes[i]));
  }
  return info;
}

}  // namespace

Status Agent::plugins(Plugins& names) {
  const Owned list = own(nixl_->destroyStrings, nixl_->getPlugins, raw_);
  std::size_t count = 0;
  require(nixl_->stringCount(list.get(), &count));
  for (std::size_t i = 0; i < count; ++i) {
    const char* plugin = nullptr;
    require(nixl_->stringAt(list.get(), i, &plugin));
    names.emplace_back(plugin);
  }
  return kSuccess;
}

Status Agent::pluginInfo(const std::string& plugin, PluginInfo& info) {
  void* memoryKinds = nullptr;
  void* params = nullptr;
  // It fails in one way only, for which the C API has no code.
  if (nixl_->getPluginParams(raw_, plugin.c_str(), &memoryKinds, &params) != kSuccess) {
    return kNotFound;
  }
  info = readInfo(*nixl_, memoryKinds, params);
  return kSuccess;
}

Status Agent::backendInfo(const std::string& plugin, PluginInfo& info) {
  if (lacks({plugin})) return kNotFound;
  void* memoryKinds = nullptr;
  void* params = nullptr;
  const Status status =
      nixl_->getBackendParams(raw_, backends_.at(plugin).get(), &memoryKinds, &params);
  if (status == kSuccess) info = readInfo(*nixl_, memoryKinds, params);
  return status;
}

Status Agent::queryFiles(const std::vector<std::string>& paths, const std::string& plugin,
                         std::vector<std::optional<Params>>& files) {
  if (lacks({plugin})) return kNotFound;
  const Owned list = own(nixl_->destroyRegList, nixl_->createRegList, kFile);
  for (const std::string& path : paths) {
    require(nixl_->addRegDesc(list.get(), 0, 0, 0, path.data(), path.size()));
  }
  const Owned answers = own(nixl_->destroyAnswers, nixl_->createAnswers);
  const Status status =
      nixl_->queryMem(raw_, list.get(), answers.get(), options({}, {plugin}).get());
  // A plugin that knows files answers for any path.
  if (status != kSuccess) return status == kBackend ? kNotSupported : status;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    bool exists = false;
    void* params = nullptr;
    require(nixl_->hasAnswer(answers.get(), i, &exists));
    if (exists) require(nixl_->answerAt(answers.get(), i, &params));
    files.push_back(exists ? std::optional(readParams(*nixl_, params)) : std::nullopt);
  }
  return kSuccess;
}

Status Agent::telemetry(void* request, Telemetry& telemetry) {
  const Status result = nixl_->getTelemetry(raw_, request, telemetry.data());
  // That is the request's own error, which the C API has blurred.
  return result == kBackend ? status(request) : result;
}

std::string Agent::pluginOf(void* request) {
  const Owned backend = own(nixl_->destroyBackend, nixl_->queryBackend, raw_, request);
  for (const auto& [plugin, known] : backends_) {
    if (inner(known.get()) == inner(backend.get())) return plugin;
  }
  return {};
}

}  // namespace stuntrig::transfer
