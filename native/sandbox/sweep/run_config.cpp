#include "sandbox/sweep/run_config.h"

#include <map>
#include <stdexcept>
#include <variant>

#include "sandbox/system.h"

namespace stuntrig::sandbox {
namespace {

template <typename Owner>
using Fields =
    std::map<std::string, std::variant<bool Owner::*, int64_t Owner::*, std::string Owner::*,
                                       std::vector<std::string> Owner::*>>;

const Fields<RunConfig> kPlanFields = {
    {"command", &RunConfig::command},        {"readable", &RunConfig::readable},
    {"recycle", &RunConfig::recycle},        {"point", &RunConfig::point},
    {"skipSleeps", &RunConfig::skipSleeps},  {"repeats", &RunConfig::repeats},
    {"timeMs", &RunConfig::limitMs},         {"sleeps", &RunConfig::limitSleeps},
    {"points", &RunConfig::limitPoints},     {"threads", &RunConfig::limitThreads},
    {"memoryMb", &RunConfig::limitMemoryMb},
};

const Fields<DecoyTraits> kRoleFields = {
    {"argv", &DecoyTraits::argv},
    {"env", &DecoyTraits::environment},
    {"opens", &DecoyTraits::openFiles},
    {"parent", &DecoyTraits::parent},
    {"group", &DecoyTraits::group},
    {"ready", &DecoyTraits::ready},
    {"exitDelayMs", &DecoyTraits::exitDelayMs},
    {"run", &DecoyTraits::run},
    {"ignoresTerm", &DecoyTraits::ignoresTerm},
    {"zombie", &DecoyTraits::zombie},
    {"staysZombie", &DecoyTraits::staysZombie},
    {"stopped", &DecoyTraits::stopped},
    {"otherUser", &DecoyTraits::otherUser},
    {"mainThreadGone", &DecoyTraits::mainThreadGone},
    {"sameStartTime", &DecoyTraits::sameStartTime},
};

void assign(bool& field, const std::string& value) { field = value == "true"; }
void assign(int64_t& field, const std::string& value) { field = std::stoll(value); }
void assign(std::string& field, const std::string& value) { field = value; }
void assign(std::vector<std::string>& field, const std::string& value) { field.push_back(value); }

template <typename Owner>
void set(Owner& owner, const Fields<Owner>& fields, const std::string& key,
         const std::string& value) {
  const auto field = fields.find(key);
  if (field == fields.end()) throw std::runtime_error("The plan has an unknown key: " + key);
  std::visit([&](auto member) { assign(owner.*member, value); }, field->second);
}

}  // namespace

RunConfig parseConfig(std::string_view text) {
  RunConfig config;
  DecoyTraits* traits = nullptr;
  const std::vector<std::string> words = split(text, '\0');
  for (size_t at = 0; at + 1 < words.size(); at += 2) {
    const std::string& key = words[at];
    const std::string& value = words[at + 1];
    if (key == "decoy" || key == "bystander") {
      traits = key == "decoy" ? &config.decoys.emplace_back() : &config.bystander;
      traits->name = value;
    } else if (traits) {
      set(*traits, kRoleFields, key, value);
    } else {
      set(config, kPlanFields, key, value);
    }
  }
  return config;
}

}  // namespace stuntrig::sandbox
