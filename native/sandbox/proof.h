// Asks the kernel whether this process is contained, trusting none of the steps that were meant to
// contain it.
#pragma once

#include <sys/types.h>

#include <map>
#include <set>
#include <string>

namespace stuntrig::sandbox {

// Each namespace's identity, by its name in /proc/self/ns.
using Namespaces = std::map<std::string, std::string>;

Namespaces currentNamespaces();

// Throws `Unavailable`, naming the first thing that does not hold. Sends no signal but 0.
void proveContained(const Namespaces& outside, const std::set<dev_t>& privateDevices);

}  // namespace stuntrig::sandbox
