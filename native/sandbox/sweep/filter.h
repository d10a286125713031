#pragma once

namespace stuntrig::sandbox {

// From here on, this process and its descendants stop for their tracer at each call that the sweep
// watches, and at no other. With `watchClock`, that includes reading the time.
void installFilter(bool watchClock);

}  // namespace stuntrig::sandbox
