#include "sandbox/sweep/plan.h"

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

const Fields<Plan> kPlanFields = {
    {"command", &Plan::command},        {"readable", &Plan::readable},
    {"recycle", &Plan::recycle},        {"point", &Plan::point},
    {"skipSleeps", &Plan::skipSleeps},  {"repeats", &Plan::repeats},
    {"timeMs", &Plan::limitMs},         {"sleeps", &Plan::limitSleeps},
    {"points", &Plan::limitPoints},     {"threads", &Plan::limitThreads},
    {"memoryMb", &Plan::limitMemoryMb},
};

const Fields<Role> kRoleFields = {
    {"argv", &Role::argv},
    {"env", &Role::environment},
    {"opens", &Role::openFiles},
    {"parent", &Role::parent},
    {"group", &Role::group},
    {"ready", &Role::ready},
    {"exitDelayMs", &Role::exitDelayMs},
    {"run", &Role::run},
    {"ignoresTerm", &Role::ignoresTerm},
    {"zombie", &Role::zombie},
    {"staysZombie", &Role::staysZombie},
    {"stopped", &Role::stopped},
    {"otherUser", &Role::otherUser},
    {"mainThreadGone", &Role::mainThreadGone},
    {"sameStartTime", &Role::sameStartTime},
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

Plan parsePlan(std::string_view text) {
  Plan plan;
  Role* role = nullptr;
  const std::vector<std::string> words = split(text, '\0');
  for (size_t at = 0; at + 1 < words.size(); at += 2) {
    const std::string& key = words[at];
    const std::string& value = words[at + 1];
    if (key == "decoy" || key == "bystander") {
      role = key == "decoy" ? &plan.decoys.emplace_back() : &plan.bystander;
      role->name = value;
    } else if (role) {
      set(*role, kRoleFields, key, value);
    } else {
      set(plan, kPlanFields, key, value);
    }
  }
  return plan;
}

}  // namespace stuntrig::sandbox
