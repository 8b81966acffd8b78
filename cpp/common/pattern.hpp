#pragma once

namespace pmle {

/// Whether entries are larger within the groups, between them, or as the data prefer.
enum class Pattern { attract, repel, either };

}  // namespace pmle
