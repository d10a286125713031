#pragma once

#include "sandbox/containment.h"

namespace stuntrig::sandbox {

// Programs read the time in the vDSO, where no tracer sees it. This overwrites those functions, in
// that thread's process alone, with ones that make the system call. The process must be asleep or
// stopped. False if the kernel does not allow the write.
bool routeClockThroughKernel(const Containment& containment, pid_t tid);

}  // namespace stuntrig::sandbox
