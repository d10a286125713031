// The file system as the sandbox sees it. Only for a process in a mount namespace of its own.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "sandbox/covers.h"
#include "sandbox/system.h"

namespace stuntrig::sandbox {

// Makes everything read-only, then mounts the private folders. Gives their devices.
std::set<dev_t> mountPrivateFolders(std::vector<std::string> readable);

// Mounts a read-only /proc of this PID namespace, with these covers. Gives a writable one that has
// no path.
Fd mountProc(const CoverCopies& covers);

}  // namespace stuntrig::sandbox
