// Containers mount over parts of /proc, to hide them or to make them read-only. Such a mount is
// called a cover here. The kernel gives a user namespace a new /proc only if it can already see one
// that has no cover.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/fd.h"

namespace stuntrig::sandbox {

// The covered paths, sorted, without those that lie within another.
std::vector<std::string> listCovers();

// A detached copy of each cover, by its path.
using CoverCopies = std::map<std::string, Fd>;

// Moves this process to a mount namespace of its own, where /proc has no cover. That takes
// CAP_SYS_ADMIN: without it /proc stays as it is. The caller's mounts never change.
CoverCopies liftCovers(const std::vector<std::string>& paths);

// Covers the same part of a new /proc. False if that has no such part.
bool restoreCover(const std::string& path, const Fd& copy);

}  // namespace stuntrig::sandbox
