#pragma once

namespace stuntrig::sandbox {

// From here on, this process and its descendants stop for their tracer at each call that the sweep
// watches, and at no other.
void installFilter();

}  // namespace stuntrig::sandbox
