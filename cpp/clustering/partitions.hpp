#pragma once
#include "clustering/message_passing.hpp"

namespace pmle::clustering {

/// A row of zeros gets -1.
Labels likeliest(const Block& marginals);

/// Joins groups two at a time until k are left, each time at the least loss of likelihood.
Labels merged(const Block& marginals, const Embedding& matrix, int k);

/// Whether some two groups differ far less than others do, as when a true group is shared by two.
bool has_near_duplicates(const FixedPoint& found);

/// The row matched to each column of a square table, by taking the largest entries first.
std::vector<int> matching(Block overlaps);

/// The mean of the marginals, with each one's groups matched to those of the first.
Block consensus(std::span<const FixedPoint> ends);

}  // namespace pmle::clustering
